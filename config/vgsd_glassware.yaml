# Parameters of vgsd_glassware_node, at their defaults.
/**:
  ros__parameters:
    model: ""  # A file from `vgsd glassware train`; empty is the shipped detector
    threshold: 0.0  # SVM score above which a box is published
    device: auto  # auto, cpu, cuda or cuda:N
    threads: 0  # Most CPU threads for the model; 0 is up to 4 cores
    cameras: [""]  # Names that prefix each camera's topics; none means one, unprefixed
    image_transport: auto  # auto, raw or compressed
    frame_timeout: 3.0  # Seconds without a usable frame after which a camera counts as blind
    autostart: true  # Configure and activate on start, with no lifecycle manager
