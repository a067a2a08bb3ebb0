"""HWP 5: records in the streams of an OLE container."""
