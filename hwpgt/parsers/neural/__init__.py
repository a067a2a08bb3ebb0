"""Our own table parser: rules and ink from OpenCV, and small networks that judge them."""
