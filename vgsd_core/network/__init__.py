"""VGSD-Net: encoder, reflection extraction, reflection integration, decoder."""
