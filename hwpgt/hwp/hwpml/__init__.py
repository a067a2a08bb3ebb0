"""HWPML: one XML file, the forerunner of HWPX."""
