"""What runs beside the endpoints."""
