import logging
import os
import shutil
import ssl
import subprocess
import sys

import hospital
import numpy as np
import pytest
from hospital import running, send, statuses, wait_for, write_config
from pydicom import uid
from pynetdicom import AE
from support import PATIENT, ROOT, STUDY

from vtbundle import VtbundleError
from vtbundle.cli.main import main
from vtbundle.pacs.config import Config, read_config
from vtbundle.pacs.spool import Spool


@pytest.fixture
def pacs():
    yield (pacs := hospital.Pacs())
    pacs.stop()


@pytest.fixture
def images(tmp_path, clip):
    return hospital.images_of(tmp_path / "in", clip[0].frames[:4])


def test_a_series_comes_back_once_and_leaves_nothing_behind(tmp_path, tracer, pacs, images, caplog):
    caplog.set_level(logging.INFO, "vtbundle")
    pacs.start()
    kinds = ["presentation_state", "report", "capture", "cine"]
    with running(write_config(tmp_path, pacs.port, keep_s=0, results=kinds), tracer) as node:
        assert send(node.port, images + images[:1]) == [0] * 5
        wait_for(node.spool.finished)
        first = [dataset.SOPInstanceUID for dataset in pacs.stored]
        assert {d.Modality for d in pacs.stored} == {"PR", "SR", "OT"} and pacs.frames() == [4]
        assert [d.PhotometricInterpretation for d in pacs.stored if "NumberOfFrames" in d] == [
            "RGB"
        ]
        for dataset in pacs.stored:
            dataset.file_meta = images[0].file_meta
        assert set(send(node.port, images + pacs.stored)) == {0}  # A PACS that forwards all.
        wait_for(lambda: not node.spool.queued())
    assert [dataset.SOPInstanceUID for dataset in pacs.stored] == first
    left = b"".join(path.read_bytes() for path in node.spool.root.rglob("*") if path.is_file())
    for secret in (PATIENT, STUDY["PatientID"], STUDY["StudyInstanceUID"]):
        assert secret not in caplog.text and secret.encode() not in left
    assert node.spool.root.stat().st_mode & 0o077 == 0


def test_nothing_is_lost_while_the_pacs_is_down_or_full(tmp_path, tracer, pacs, images):
    with running(write_config(tmp_path, pacs.port), tracer) as node:
        send(node.port, images)
        (key,) = node.spool.queued()
        wait_for(lambda: "does not answer" in node.spool.state(key).reason)
        pacs.status = 0xA700
        pacs.start()
        wait_for(lambda: "out of resources" in node.spool.state(key).reason)
        pacs.status = 0
        wait_for(lambda: statuses(node) == ["delivered"])
    assert pacs.frames() == [4]


def test_a_late_image_gives_a_complete_result(tmp_path, tracer, pacs, images):
    pacs.start()
    with running(write_config(tmp_path, pacs.port), tracer) as node:
        send(node.port, images[:3])
        wait_for(pacs.frames)
        send(node.port, images[3:])
        wait_for(lambda: pacs.frames() == [3, 4])


def test_an_image_after_the_others_are_gone_waits_for_them(tmp_path, tracer, pacs, images):
    pacs.start()
    with running(write_config(tmp_path, pacs.port, keep_s=0), tracer) as node:
        send(node.port, images[:3])
        wait_for(node.spool.finished)
        send(node.port, images[3:])
        wait_for(lambda: statuses(node) == ["failed"])
        assert pacs.frames() == [3]
        send(node.port, images[:3])
        wait_for(lambda: pacs.frames() == [3, 4])


def test_failures_are_set_aside_shown_retried_and_discarded(tmp_path, tracer, pacs, images, capsys):
    noise = np.random.default_rng(0).integers(0, 255, (1, 64, 64))
    pacs.status, config = 0xC123, str(write_config(tmp_path, pacs.port))
    pacs.start()
    with running(tmp_path / "node.yaml", tracer) as node:
        send(node.port, images + hospital.images_of(tmp_path / "b", noise, SeriesInstanceUID="1.7"))
        wait_for(lambda: statuses(node) == ["failed"] * 2)
        assert main(["serve", config, "--status"]) == 1
        _, refused, noisy, _ = capsys.readouterr().out.splitlines()
        assert "presentation_state (status C123)" in refused and "no vocal tract" in noisy
        pacs.status = 0
        assert main(["serve", config, "--retry", refused.split()[0]]) == 0
        assert main(["serve", config, "--discard", noisy.split()[0]]) == 0
        wait_for(lambda: statuses(node) == ["delivered", "discarded"])
        assert main(["serve", config, "--discard", "../.."]) == 1


def test_a_killed_node_goes_on_where_it_stopped(tmp_path, tracer, pacs, images):
    config = read_config(path := write_config(tmp_path, pacs.port))
    spool, command = (
        Spool(config.spool, config.limits),
        [sys.executable, "-m", "vtbundle", "serve", path],
    )
    other = hospital.images_of(
        tmp_path / "b", np.array([i.pixel_array for i in images[:3]]), SeriesInstanceUID="1.7"
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "listens" in process.stderr.readline()
            send(config.listen.port, images)
            wait_for(lambda: spool.state(spool.queued()[0]).status == "sending")
            assert send(config.listen.port, other[:2]) == [0, 0]
        finally:
            process.kill()
    pacs.start()
    with running(write_config(tmp_path, pacs.port, quiet_s=1.5), tracer) as node:
        send(node.port, other[2:])
        wait_for(lambda: statuses(node) == ["delivered"] * 2)
        with pytest.raises(VtbundleError, match="Another node"):
            hospital.Node(node.config, tracer).run()
    assert sorted(pacs.frames()) == [3, 4]


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_limits_strangers_and_bad_uids_are_refused(tmp_path, tracer, pacs, images):
    callers = [{"ae_title": "MR", "host": "127.0.0.0/8"}, {"ae_title": "FAR", "host": "192.0.2.1"}]
    limits = {"series_images": 2, "image_mb": 0.2}
    config = write_config(
        tmp_path, pacs.port, listen={"callers": callers}, limits=limits, quiet_s=99
    )
    with running(config, tracer) as node:
        assert send(node.port, images, "FAR") is None and send(node.port, images, "WHO") is None
        assert send(node.port, images[:3]) == [0, 0, 0xA700]
        images[0].SeriesInstanceUID = "../../x"
        assert send(node.port, images[:1]) == [0xC000]
        large = hospital.images_of(tmp_path / "b", np.ones((1, 999, 999)), SeriesInstanceUID="1.7")
        assert send(node.port, large) == [None]
        assert [len(node.spool.images(key)) for key in node.spool.queued()] == [2]


def test_an_image_that_cannot_be_written_is_not_acknowledged(
    tmp_path, tracer, pacs, images, monkeypatch
):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with running(write_config(tmp_path, pacs.port), tracer) as node:
        monkeypatch.setattr(os, "fsync", full)
        assert send(node.port, images[:1]) == [0xA700] and not node.spool.queued()


@pytest.mark.external
def test_tls_on_both_sides(tmp_path, tracer, pacs, images):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not on the PATH")
    key, pem = tmp_path / "a.key", tmp_path / "a.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", pem], check=True)
    tls = {"certificate": "a.pem", "key": "a.key", "authority": "a.pem"}
    to = {"ae_title": "PACS", "host": "127.0.0.1", "port": pacs.port, "tls": tls}
    with running(write_config(tmp_path, 0, listen={"tls": tls}, destination=to), tracer) as node:
        pacs.start(node.config.listen.tls.context(serving=True))
        assert send(node.port, images) is None
        context = ssl.create_default_context(cafile=pem)
        assert send(node.port, images, tls_args=(context, "127.0.0.1")) is None
        context.load_cert_chain(pem, key)
        assert send(node.port, images, tls_args=(context, "127.0.0.1")) == [0] * 4
        wait_for(pacs.frames)


def test_the_shipped_config_states_the_defaults():
    shipped = read_config(ROOT / "configs/node.yaml")
    assert shipped == Config(shipped.spool, shipped.destination, bundle="vocal_tract")
    assert shipped.listen.host == "127.0.0.1"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"listen": {"host": "0.0.0.0"}}, "List the callers"),
        ({"listen": {"host": ""}}, "List the callers"),
        ({"listen": {"port": "104a"}}, "listen.port must be a whole number"),
        ({"quiet": 3}, "quiet is no setting"),
        ({"destination": {"host": "pacs"}}, "ae_title, host and port, or a url"),
        ({"results": ["pdf"]}, "List results among"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, cause):
    with pytest.raises(VtbundleError, match=f"node.yaml.*{cause}"):
        read_config(write_config(tmp_path, 4242, **settings))


def test_a_series_that_the_pacs_balks_at_holds_up_no_other(tmp_path, tracer, pacs, images, clip):
    store = pacs._store
    pacs._store = lambda event: 0x0110 if event.dataset.PatientID == "P4711" else store(event)
    other = hospital.images_of(
        tmp_path / "b", clip[0].frames[:2], PatientID="B", SeriesInstanceUID="1.7"
    )
    pacs.start()
    with running(write_config(tmp_path, pacs.port), tracer) as node:
        send(node.port, images + other)
        wait_for(lambda: pacs.frames() == [2])


def test_a_damaged_image_is_mended_by_sending_it_again(tmp_path, tracer, pacs, images):
    whole, images[0].PixelData = images[0].PixelData, bytes(100)
    pacs.start()
    with running(write_config(tmp_path, pacs.port), tracer) as node:
        send(node.port, images)
        wait_for(lambda: statuses(node) == ["failed"])
        images[0].PixelData = whole
        send(node.port, images[:1])
        wait_for(lambda: pacs.frames() == [4])


def test_a_corrected_name_gets_results_of_its_own(tmp_path, tracer, pacs, images):
    pacs.start()
    with running(write_config(tmp_path, pacs.port, keep_s=0), tracer) as node:
        for count, name in enumerate([PATIENT, "Right^Name", "Right^Name^^"], 1):
            for image in images:
                image.PatientName = name
            send(node.port, images)
            wait_for(lambda: not node.spool.queued())
            assert len(pacs.stored) == min(count, 2)
    assert [dataset.PatientName for dataset in pacs.stored] == [PATIENT, "Right^Name"]
    assert len({dataset.SOPInstanceUID for dataset in pacs.stored}) == 2


def test_unsent_results_under_a_wrong_name_are_never_sent(tmp_path, tracer, pacs, images):
    with running(write_config(tmp_path, pacs.port), tracer) as node:
        send(node.port, images)
        wait_for(lambda: statuses(node) == ["sending"])
        for image in images:
            image.PatientID = "right"
        send(node.port, images)
        wait_for(lambda: statuses(node) == ["sending", "replaced"])
        pacs.start()
        wait_for(lambda: "delivered" in statuses(node))
    assert [dataset.PatientID for dataset in pacs.stored] == ["right"]


@pytest.mark.parametrize("same_instances", [False, True])
def test_two_patients_under_one_uid_stay_apart(
    tmp_path, tracer, pacs, images, clip, same_instances
):
    other = hospital.images_of(tmp_path / "b", clip[0].frames[4:8], PatientID="B")
    for own, first in zip(other, images, strict=True) if same_instances else ():
        own.SOPInstanceUID = first.SOPInstanceUID
    pacs.start()
    with running(write_config(tmp_path, pacs.port, quiet_s=99), tracer) as node:
        send(node.port, images[:2] + other[:2])
    with running(write_config(tmp_path, pacs.port, quiet_s=1.5), tracer) as node:
        send(node.port, other[2:] + images[2:])
        wait_for(lambda: statuses(node) == ["delivered"] * 2 and pacs.frames()[-2:] == [4, 4])
    assert {dataset.PatientID for dataset in pacs.stored} == {"P4711", "B"}


def test_every_series_has_a_visible_fate(tmp_path, tracer, pacs, clip, capsys):
    def series(number, count, **tags):
        frames, tags["SeriesInstanceUID"] = clip[0].frames[:count], f"1.{number}"
        return hospital.images_of(tmp_path / str(number), frames, **tags)

    sent = series(1, 4, SeriesDescription="speech survey") + series(
        2, 1, SeriesDescription="Survey"
    )
    sent += series(3, 5) + series(4, 2)
    sent += [image for number in range(5, 30) for image in series(number, 1, Modality="CT")]
    config = write_config(tmp_path, pacs.port, limits={"series": 3, "series_images": 4})
    pacs.start()
    with running(config, tracer) as node:
        send(node.port, sent)
        wait_for(lambda: set(statuses(node)) == {"delivered", "skipped", "failed"})
        wait_for(lambda: statuses(node).count("skipped") == 26)
    assert main(["serve", str(config), "--status"]) == 1 and pacs.frames() == [4]
    shown = capsys.readouterr().out
    fates = {"delivered": 1, "is a localiser": 1, "holds CT images": 25}
    fates |= {"1 of its images were refused": 1, "no room for it": 1}
    assert {fate: shown.count(fate) for fate in fates} == fates


def test_a_series_without_any_result_is_not_called_delivered(tmp_path, tracer, pacs, images):
    with running(write_config(tmp_path, pacs.port, results=["cine"]), tracer) as node:
        send(node.port, images[:1])
        wait_for(lambda: statuses(node) == ["failed"])


def test_no_sender_is_led_to_compress_lossily(tmp_path, tracer):
    lossy = [uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000]
    lossless = [uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless]
    lossless += [uid.HTJ2KLossless, uid.ImplicitVRLittleEndian]
    modality = AE()
    for syntax in (*lossless, uid.DeflatedExplicitVRLittleEndian):
        modality.add_requested_context(uid.MRImageStorage, [*lossy, syntax])
    modality.add_requested_context(uid.MRImageStorage, uid.JPEGBaseline8Bit)
    with running(write_config(tmp_path, hospital.free_port()), tracer) as node:
        link = modality.associate("127.0.0.1", node.port, ae_title="VTBUNDLE")
        chosen = [context.transfer_syntax[0] for context in link.accepted_contexts]
        link.release()
    assert chosen == [*lossless, uid.JPEGBaseline8Bit]
