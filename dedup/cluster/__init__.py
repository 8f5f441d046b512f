"""Work spread over a Ray cluster. It needs the extra `ray`."""
