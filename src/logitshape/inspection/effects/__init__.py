"""What a model says about its features: odds ratios, joint tests and risks."""
