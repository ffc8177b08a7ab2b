# The shipped `fast` model: DINOv2's lower blocks on a small picture, taught by `accurate`.
network:
  encoder: dinov2_small
  encoder_blocks: 8
  input_size: [168, 224]
  resize: halving
  adapter_rank: 16
  adapter_blocks: 6
  pyramid_width: 96
  pyramid_dilations: []
  coarse_width: 32
  lre_width: 64
  lre_kernel: 1
  mlp_ratio: 2
  contrast_width: 16
  decoder_widths: [96, 32, 16]
  head_width: 0
self_contained: true
sources:
  - {path: "{data}/glass/train", weight: 48}
  - {path: "{data}/glass/curtain-wall", weight: 1}
  - {path: "{data}/glass/home-windows", weight: 6}
  - {path: "{data}/no-glass/train", weight: 10}
  - {path: "{renders}/stills", weight: 29, unsure_bars: 7}
learning_rate: 0.0015
encoder_learning_rate: 0.0008
losses: {coarse: 0.5}
stages:
  - {samples: 1200, batch: 6, warm_up: 0.1}
