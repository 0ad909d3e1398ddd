"""What every request passes through, besides `auth.Guard`."""
