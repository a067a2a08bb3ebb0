"""Documents made by the project, written as real HWP 5 and HWPX files."""
