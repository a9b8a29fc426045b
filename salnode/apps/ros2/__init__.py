"""The ROS 2 bridge: topics in, a node in the middle, topics out. rclpy comes from the user's ROS."""
