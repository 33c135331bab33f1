"""What keeps the report from naming anybody."""
