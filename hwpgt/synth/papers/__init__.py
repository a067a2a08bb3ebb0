"""What a table says, how it looks, and the text around it, as public-sector papers have them."""
