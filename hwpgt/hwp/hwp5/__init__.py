"""Reads HWP 5, the binary format, which keeps records in the streams of an OLE container."""
