"""What makes the shipped weights. It needs PyTorch, and nothing else imports it."""
