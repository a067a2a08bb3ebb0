"""Results for people to read: the HTML reports, and text for the terminal."""
