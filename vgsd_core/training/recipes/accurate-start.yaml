# The first step to `accurate`. docs/training.md has the commands that render {renders}.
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
  - {path: "{data}/glass/train", weight: 48}
  - {path: "{data}/glass/curtain-wall", weight: 1}
  - {path: "{data}/glass/home-windows", weight: 6}
  - {path: "{data}/no-glass/train", weight: 10}
  - {path: "{renders}/stills", weight: 29, unsure_bars: 7}
  - {path: "{renders}/clips", weight: 6, unsure_bars: 7}
learning_rate: 0.0015
encoder_learning_rate: 0.0006
losses: {coarse: 0.5}
stages:
  # Small pictures first: most is learnt there, at a quarter of the cost.
  - {samples: 6000, batch: 8, size: [168, 224], rate: [1.0, 0.5], warm_up: 0.06}
  - {samples: 3600, batch: 6, size: [252, 336], rate: [0.6, 0.15]}
  - {samples: 1200, batch: 6, rate: [0.2, 0.0]}
  - {samples: 240, batch: 2, frames: 3, tune: window, frozen_norms: true, rate: [0.1, 0.0], warm_up: 0.1}
