# `accurate`'s network on renders alone, for those who need clear rights to the training data.
network:
  encoder: dinov2_small
  input_size: [336, 448]
  resize: halving
  adapter_rank: 16
  adapter_blocks: 8
  pyramid_width: 96
  pyramid_dilations: []
  coarse_width: 32
  lre_width: 64
  lre_kernel: 1
  mlp_ratio: 2
  contrast_width: 16
  decoder_widths: [96, 32, 16]
  head_width: 0
sources:
  - {path: "{renders}/stills", weight: 5, unsure_bars: 7}
  - {path: "{renders}/clips", weight: 1, unsure_bars: 7}
learning_rate: 0.001
encoder_learning_rate: 0.0003
losses: {coarse: 0.5}
stages:
  - {samples: 900, batch: 6, size: [168, 224], warm_up: 0.1}
