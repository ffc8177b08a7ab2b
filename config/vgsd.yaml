# Parameters of vgsd_node, at their defaults. `vgsd replay --params` reads this file too.
/**:
  ros__parameters:
    # ---- The model
    # accurate, fast, a model folder or file, or VGSD.pth.
    model: accurate
    # Folder with the pretrained encoder, in place of the hub.
    encoder_folder: ""
    # auto, cpu, cuda or cuda:N.
    device: auto
    # auto (ONNX Runtime on a CPU, torch on a GPU), onnx or torch.
    runtime: auto
    # auto (by processor), float32, or reduced (float16, int8 or bfloat16).
    precision: auto
    # Most CPU threads for the model; 0 is up to 4 cores.
    threads: 0
    # Frames that the network compares.
    window_length: 3
    # Frames between the window's older frames.
    window_spacing: 4
    # Seconds between stamps that reset the window.
    max_gap: 2.0
    # Share of the last result that is kept; 0 is off.
    smoothing: 0.7
    # Probability above which a pixel is glass.
    threshold: 0.5

    # ---- Cameras and lifecycle
    # Configure and activate on start, with no lifecycle manager.
    autostart: true
    # Names that prefix each camera's topics; none means one, unprefixed.
    cameras: [""]
    # auto takes raw images, or image/compressed when only that is published.
    image_transport: auto
    # Seconds without a usable frame after which a camera counts as blind.
    frame_timeout: 3.0

    # ---- The map
    # Build the glass map; false gives masks only.
    mapping: true
    # The images are rectified, so CameraInfo's P applies.
    rectified: false
    # Calibration to use in place of camera_info.
    calibration_file: ""
    # Metres above the floor; 0 takes the mounting from /tf.
    camera_height: 0.0
    # Radians that the camera looks down, with camera_height.
    camera_pitch: 0.0
    # Radians about the viewing direction, with camera_height.
    camera_roll: 0.0
    # Frame of the glass map, once /tf reaches it.
    map_frame: map
    # Frame without jumps; the map's frame until then.
    odom_frame: odom
    # The robot; the map's frame without odometry.
    base_frame: base_link
    # A frame on the floor, if /tf has one.
    floor_frame: base_footprint
    # Height of the floor in odom_frame, when there is no floor_frame.
    floor_z: 0.0
    # Seconds that a mask waits for its transform.
    transform_timeout: 1.0
    # Metres across a map cell.
    resolution: 0.05
    # Metres beyond which glass is not mapped.
    max_range: 4.5
    # Panes that start higher than this are not marked.
    robot_height: 0.6
    # Marks that the robot's centre passes this near are retracted.
    robot_radius: 0.15
    # Glass cells kept; the farthest go first.
    max_cells: 200000
    # File of the save_map and load_map services.
    map_file: "~/.ros/glass_map.safetensors"
    # Load map_file when the node is configured.
    load_map_on_start: false
