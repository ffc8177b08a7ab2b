<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared-memory segment is smaller than one 640 x 480 colour image, so best-effort
  frames are lost and reliable ones are slow. Start the CAMERA, and the node, with

    export FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/this/file

  Each process takes 64 MiB of /dev/shm; give a container more with its shm-size option.
  UDP stays on, for other machines.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
