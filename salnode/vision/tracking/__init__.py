"""From each frame's targets to tracks, the gaze and events. All timing is from the stamps."""
