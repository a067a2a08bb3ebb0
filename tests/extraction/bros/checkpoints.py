"""Tiny random checkpoints in transformers' own form."""

import torch
import transformers

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"인건비구분예산0123456789,."]
PIECES += [f"##{piece}" for piece in PIECES[5:]]


def save_tiny(folder, kind, head="Model"):
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(PIECES),
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=48,
        max_position_embeddings=96,
        initializer_range=0.2,
    )
    torch.manual_seed(0)
    model = getattr(transformers, kind + head)(config).eval()
    model.save_pretrained(folder)
    vocabulary = {piece: index for index, piece in enumerate(PIECES)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    return model
