"""One U-Net: its specifications, its inference in numpy, and its twin in PyTorch."""
