import os
from contextlib import contextmanager

import av
import cv2
import numpy as np
import pytest

from salnode import FramePublisher
from salnode.recording.writer import RecordingWriter
from salnode.sources import open_file, open_source
from salnode.sources.files import walk
from salnode.sources.playback import play
from salnode.sources.ros import VIDEO_DEFINITIONS
from salnode.vision.tracking.pose import rotation_of
from tests.support.media import all_frames, disc_centre, disc_picture, disc_x, ffmpeg, read_lines, write_video
from tests.support.peers import PlainSubscriber
from tests.support.processes import DEADLINE_S, free_endpoint, run_salnode

pytest.importorskip("rosbags")
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

K = [200.0, 0, 80, 0, 200, 60, 0, 0, 1]
P = [190.0, 0, 81, 0, 0, 190, 61, 0, 0, 0, 1, 0]
STAMP_NS = 1_700_000_000_123_456_789


class BagWriter:
    def __init__(self, writer, ros1):
        self._writer, self._ros1, self._links, self._count = writer, ros1, {}, 0
        self._store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)

    def add(self, topic, kind, stamp_ns=STAMP_NS, **fields):
        if kind in VIDEO_DEFINITIONS:
            self._store.register(get_types_from_msg(VIDEO_DEFINITIONS[kind], kind))
        types, kind = self._store.types, kind if "/" in kind else f"sensor_msgs/msg/{kind}"
        stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
        header = types["std_msgs/msg/Header"](*[0] * self._ros1, stamp, "optical")
        if topic not in self._links:
            self._links[topic] = self._writer.add_connection(topic, kind, typestore=self._store)
        serialize = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        self._count += 1
        start = (stamp, "optical") if kind.startswith("foxglove") else (header,)
        self._writer.write(self._links[topic], self._count * 10**6, serialize(types[kind](*start, **fields), kind))

    def image(self, topic, image, encoding, **more):
        rows = np.pad(image.reshape(len(image), -1).view(np.uint8), ((0, 0), (0, 4)))
        size = {"height": image.shape[0], "width": image.shape[1], "step": rows.shape[1]}
        self.add(topic, "Image", encoding=encoding, is_bigendian=0, data=rows.ravel(), **size, **more)

    def compressed(self, topic, image, format):
        self.add(topic, "CompressedImage", format=format, data=cv2.imencode(".png", image)[1].ravel())

    def info(self, topic, k=K):
        matrices = {"d": [0.1, 0, 0, 0, 0], "k": k, "r": np.eye(3).ravel(), "p": P}
        named = {name.upper() if self._ros1 else name: np.array(value, float) for name, value in matrices.items()}
        roi = self._store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        lens = {"height": 120, "width": 160, "distortion_model": "plumb_bob", "binning_x": 0, "binning_y": 0}
        self.add(topic, "CameraInfo", roi=roi, **lens, **named)


@contextmanager
def new_bag(path, storage="SQLITE3", compression=None):
    ros1 = path.suffix == ".bag"
    plugin = rosbag2.StoragePlugin[storage]
    writer = rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin)
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer, ros1)


@pytest.mark.parametrize(("name", "storage"), [("a.bag", "SQLITE3"), ("a", "SQLITE3"), ("a", "MCAP")])
def test_pictures_keep_their_stamps_frame_ids_and_calibration(tmp_path, name, storage):
    with new_bag(path := tmp_path / name, storage) as bag:
        for n in range(3):
            bag.image("/front/image_raw", disc_picture(30 + n)[..., ::-1].copy(), "rgb8", stamp_ns=STAMP_NS + n)
            bag.info("/front/camera_info")
            bag.image("/front/depth/image", np.ones((4, 4), np.uint16), "16UC1")
    assert list(walk(tmp_path, print)) == [path]
    for form in [path, *path.glob("*.mcap"), *path.glob("*.db3")]:
        frames, problems = all_frames(open_file(form))
        assert [(frame.stamp_ns, disc_centre(frame.image())[0]) for frame in frames] == [
            (STAMP_NS + n, 30 + n) for n in range(3)
        ]
        for frame in frames:
            assert (frame.camera, frame.meta) == ("/front/image_raw", {"frame_id": "optical"})
            assert (list(frame.calibration.k), frame.calibration.d[0]) == (K, 0.1)
        assert not problems


def test_compressed_pictures_come_in_their_true_colours(tmp_path):
    mosaic = np.choose(np.tile([[2, 1], [1, 0]], (60, 80)), disc_picture().transpose(2, 0, 1))
    with new_bag(path := tmp_path / "a.bag") as bag:
        bag.compressed("/a/compressed", disc_picture(), "rgb8; png compressed bgr8")
        bag.compressed("/b/compressed", disc_picture()[..., ::-1], "rgb8; png compressed rgb8")
        bag.compressed("/c/compressed", mosaic, "bayer_rggb8; png compressed ")
        bag.compressed("/d/compressed", disc_picture(), "png")
    assert [disc_centre(frame.image()) for frame in all_frames(open_file(path))[0]] == [(50, 40)] * 4


def test_rectified_and_uncalibrated_cameras(tmp_path):
    with new_bag(path := tmp_path / "a") as bag:
        bag.info("/left/camera_info")
        bag.info("/right/camera_info", k=[0] * 9)
        bag.compressed("/left/image_rect_color/compressed", disc_picture(), "png")
        bag.image("/right/image_raw", disc_picture(), "bgr8", stamp_ns=0)
    (left, right), _ = all_frames(open_file(path))
    assert (left.calibration.k[:3], left.calibration.d) == ((190, 0, 81), ())
    assert (right.calibration, right.stamp_ns) == (None, right.logged_ns)


def test_depth_and_unknown_topics_are_refused_by_name(tmp_path):
    with new_bag(path := tmp_path / "a.bag") as bag:
        bag.image("/range", np.ones((4, 4), np.float32), "32FC1")
        bag.compressed("/z/compressedDepth", np.ones((4, 4), np.uint16), "16UC1; compressedDepth")
    for topics, cause in [
        ([], "'/range' holds depth"),
        (["/z/compressedDepth"], "'/z/compressedDepth' holds depth"),
        (["/typo"], "'/typo', only on '/range'"),
    ]:
        with pytest.raises(ValueError, match=cause):
            all_frames(open_file(path, topics=topics))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="cannot be read as a ROS bag"):
        all_frames(open_file(path))


def test_analyze_gives_each_topic_bearings_and_files_of_its_own(tmp_path):
    with new_bag(tmp_path / "in" / "a") as bag:
        bag.info("/left/camera_info")
        for n in range(12):
            bag.image("/left/image", disc_picture(), "bgr8", stamp_ns=STAMP_NS + n * 10**8)
        bag.image("/right/image", disc_picture(), "bgr8")
    done = run_salnode("analyze", "in", "--out", "out", "--overlay-video", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    *_, left, right = read_lines(tmp_path / "out/results.jsonl")
    assert left["path"][0]["yaw"] == pytest.approx(np.arctan(30 / 200), abs=0.05)
    assert right["path"][0]["yaw"] is None
    video = open_file(tmp_path / "out/overlay-video/a/+left+image.mp4")
    assert (len(all_frames(video)[0]), video.fps) == (12, 10)


def write_discs(path, count, *how):
    with new_bag(path, *how) as bag:
        for n in range(count):
            bag.image("/image", disc_picture(30 + n), "bgr8")
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def discs_in(path):
    frames, problems = all_frames(open_source(str(path), print))
    return [disc_centre(frame.image())[0] - 30 for frame in frames], problems


@pytest.mark.parametrize("zeros", [0, 1 << 20])
def test_a_bag_cut_by_a_power_loss_gives_its_whole_chunks(tmp_path, zeros):
    file = write_discs(path := tmp_path / "a", 100, "MCAP")
    (path / "metadata.yaml").unlink()
    os.truncate(file, cut := file.stat().st_size * 6 // 10)
    os.truncate(file, cut + zeros)
    for form in (path, file):
        found, [problem] = discs_in(form)
        assert found[:50] == list(range(50)) and len(found) <= 60 and "cut short" in problem


def test_a_split_bag_without_metadata_is_read_whole(tmp_path):
    (path := tmp_path / "a").mkdir()
    for n in range(2):
        write_discs(tmp_path / str(n), 1).rename(path / f"a_{n}.db3")
    assert discs_in(path) == ([0, 0], [])


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
def test_a_compressed_bag_opens_by_its_folder_or_its_file(tmp_path, storage, compression):
    file = write_discs(tmp_path / "a", 2, storage, compression)
    assert discs_in(file) == discs_in(file.parent) == ([0, 1], [])


@pytest.mark.parametrize(("codec", "encoder"), [("h264", "libx264"), ("h265", "libx265")])
def test_video_topics_are_decoded_from_their_first_key_frame(tmp_path, codec, encoder):
    keys = "-x264-params", "keyint=6:scenecut=0", "-x265-params", "keyint=6:scenecut=0:open-gop=0:repeat-headers=1"
    ffmpeg("-i", write_video(tmp_path / "a.avi"), "-c:v", encoder, *keys, video := tmp_path / "a.ts")
    with av.open(video) as container, new_bag(path := tmp_path / "a") as bag:
        bag.info("/a/camera_info")
        packets = [packet for packet in container.demux() if packet.size]
        for packet in packets[1:]:
            stamp_ns, data = STAMP_NS + (packet.pts - packets[0].pts) // 3600, np.frombuffer(packet, np.uint8)
            fields = {"width": 160, "height": 120, "encoding": encoder, "pts": 0, "flags": 0, "is_bigendian": False}
            bag.add("/a/image/ffmpeg", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", stamp_ns, data=data, **fields)
            bag.add("/a/image/foxglove", "foxglove_msgs/msg/CompressedVideo", stamp_ns, data=data, format=codec)
    for topic in ("/a/image/ffmpeg", "/a/image/foxglove"):
        frames, problems = all_frames(open_file(path, topics=[topic]))
        assert ([frame.stamp_ns - STAMP_NS for frame in frames], problems) == (list(range(6, 12)), [])
        for n, frame in enumerate(frames, 6):
            assert (
                disc_centre(frame.image()) == pytest.approx((disc_x(n), 40), abs=1) and list(frame.calibration.k) == K
            )


def turn(bag, topic, kind, yaw, stamp_ns, covariance=0):
    types = bag._store.types
    quaternion = types["geometry_msgs/msg/Quaternion"](0, 0, np.sin(yaw / 2), np.cos(yaw / 2))
    if kind == "PoseStamped":
        pose = types["geometry_msgs/msg/Pose"](types["geometry_msgs/msg/Point"](0, 0, 0), quaternion)
        return bag.add(topic, "geometry_msgs/msg/PoseStamped", stamp_ns, pose=pose)
    still = types["geometry_msgs/msg/Vector3"](0, 0, 0)
    values = {"orientation": quaternion, "angular_velocity": still, "linear_acceleration": still}
    return bag.add(
        topic, "Imu", stamp_ns, **values, **{f"{name}_covariance": np.full(9, covariance, float) for name in values}
    )


def rgbd_bag(path, pose_topic, compressed=False):
    """Frame n is n + 1 metres away and n / 10 radians to the left. Its readings are logged a frame late."""
    with new_bag(path) as bag:
        for n in range(4):
            stamp_ns, late_ns = STAMP_NS + n * 10**8, STAMP_NS + (n - 1) * 10**8
            if n < 3:
                bag.info("/head/camera_info")
                bag.image("/head/image_raw", disc_picture(), "bgr8", stamp_ns=stamp_ns)
            depth = np.full((60, 80), 1000 * n, np.uint16)
            if compressed:
                data = np.concatenate([np.zeros(12, np.uint8), cv2.imencode(".png", depth)[1].ravel()])
                bag.add("/z/compressedDepth", "CompressedImage", late_ns, format="16UC1; compressedDepth", data=data)
            else:
                bag.image("/z", depth, "16UC1", stamp_ns=late_ns)
            turn(bag, pose_topic, "PoseStamped", (n - 0.5) / 10, late_ns + 5 * 10**7)
    return path


@pytest.mark.parametrize(
    ("name", "pose_topic", "topics", "compressed"),
    [("a.bag", "/head/pose", [], False), ("a", "/odom", ["/head/image_raw", "/odom"], True)],
)
def test_depth_and_orientation_are_matched_by_stamp(tmp_path, name, pose_topic, topics, compressed):
    frames = list(open_file(rgbd_bag(tmp_path / name, pose_topic, compressed), topics=topics).frames(pytest.fail))
    assert [frame.depth_m()[0, 0] for frame in frames] == pytest.approx([1, 2, 3])
    assert [2 * np.arcsin(frame.orientation[2]) for frame in frames] == pytest.approx([0, 0.1, 0.2])


def test_another_parts_pose_is_not_taken_for_the_cameras(tmp_path, caplog):
    frames = list(open_file(rgbd_bag(tmp_path / "a", "/odom")).frames(pytest.fail))
    assert [frame.orientation for frame in frames] == [None] * 3
    assert "leaving out '/odom'" in caplog.text


def test_unusable_readings_cost_no_frame(tmp_path, caplog):
    with new_bag(path := tmp_path / "a") as bag:
        bag.image("/head/image_raw", disc_picture(), "bgr8")
        bag.image("/head/depth", np.ones((90, 160), np.uint16), "16UC1")
        turn(bag, "/head/imu", "Imu", 0, STAMP_NS, covariance=-1)
    [frame] = open_file(path).frames(pytest.fail)
    assert frame.depth is frame.orientation is None
    assert "cannot be aligned" in caplog.text and "gives no orientation" in caplog.text


def test_an_imu_in_an_optical_frame_gives_the_bodys_orientation(tmp_path):
    with new_bag(path := tmp_path / "a") as bag:
        bag.image("/image", disc_picture(), "bgr8")
        turn(bag, "/imu", "Imu", 0, STAMP_NS)  # its z, the optical axis, points up
    [frame] = open_file(path).frames(pytest.fail)
    assert rotation_of(frame.orientation)[:, 0] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize("encoding", ["raw", "jpeg"])
def test_both_pass_from_a_bag_through_a_recording_to_analyze(tmp_path, closing, encoding):
    publisher = closing(FramePublisher(free_endpoint(), encoding=encoding))
    wire, writer = closing(PlainSubscriber(publisher.endpoint, "")), RecordingWriter(tmp_path / "a.mcap")
    publisher.wait_for_listener(DEADLINE_S)
    for _ in range(play(open_file(rgbd_bag(tmp_path / "a", "/head/pose")), publisher, pytest.fail, 100, False)):
        writer.write(0, wire.socket.recv_multipart())
    writer.close()
    assert run_salnode("analyze", tmp_path / "a.mcap", "--out", tmp_path / "out").returncode == 0
    gazes = [line["gaze"] for line in read_lines(tmp_path / "out/results.jsonl")]
    assert [gaze["position_m"][2] for gaze in gazes] == pytest.approx([1, 2, 3])
    assert [gaze["heading"][0] - gaze["yaw"] for gaze in gazes] == pytest.approx([0, 0.1, 0.2], abs=1e-6)
