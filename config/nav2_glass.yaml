# Merge these into your Nav2 parameters. docs/nav2.md gives the reason for each value.
# Keep your own plugins; glass_layer goes after the lidar's layer and before inflation.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        observation_sources: glass_mark glass_clear glass_redraw
        glass_mark:
          topic: /glass/points
          data_type: PointCloud2
          sensor_frame: base_link
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 20.0
          expected_update_rate: 1.5  # Seconds. The controller stops when the node is blind for longer.
        glass_clear:
          topic: /glass/cleared
          data_type: PointCloud2
          sensor_frame: base_link
          marking: false
          clearing: true
          max_obstacle_height: 2.0
          raytrace_max_range: 20.0
          observation_persistence: 2.0
        glass_redraw:  # Erases the earlier clouds, which localisation has put in other cells of odom.
          topic: /glass/points
          data_type: PointCloud2
          sensor_frame: base_link
          marking: false
          clearing: true
          max_obstacle_height: 2.0
          raytrace_max_range: 20.0
          observation_persistence: 2.5

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        observation_sources: glass_mark glass_clear
        glass_mark:
          topic: /glass/points
          data_type: PointCloud2
          sensor_frame: base_link
          marking: true
          clearing: false
          max_obstacle_height: 2.0
          obstacle_max_range: 20.0
          expected_update_rate: 1.5
        glass_clear:
          topic: /glass/cleared
          data_type: PointCloud2
          sensor_frame: base_link
          marking: false
          clearing: true
          max_obstacle_height: 2.0
          raytrace_max_range: 20.0
          observation_persistence: 2.0

collision_monitor:
  ros__parameters:
    observation_sources: [scan, glass]
    glass:
      type: pointcloud
      topic: /glass/points
      min_height: 0.05
      max_height: 0.5
      source_timeout: 2.5  # From the image's stamp, so it covers the model's time twice.
      enabled: true
