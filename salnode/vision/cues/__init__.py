"""What is known at each pixel before there are regions: network maps, faces, motion and change."""
