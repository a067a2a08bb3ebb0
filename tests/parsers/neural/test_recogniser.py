import json

import pytest

from hwpgt.parsers.neural.recognition_net import NEW_CONFIG, RecognitionConfig, RecognitionNet


def test_a_config_comes_back_from_json():
    assert RecognitionConfig.from_dict(json.loads(json.dumps(NEW_CONFIG.to_dict()))) == NEW_CONFIG


def test_what_is_no_config_is_refused():
    with pytest.raises(ValueError, match="not the config"):
        RecognitionConfig.from_dict({"alphabet": "abc"})


def test_only_a_config_with_bigrams_stores_them():
    assert "bigrams" not in RecognitionNet().state_dict()
    assert "bigrams" in RecognitionNet(NEW_CONFIG).state_dict()
