"""Many runs, one answer: compare, size, calibrate."""
