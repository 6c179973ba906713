"""What must hold when the node of the scripted agent @far is cut off, whichever way it is joined."""

from collections.abc import Callable

from lab.home import Home
from lab.waiting import until

Fault = Callable[[], None]


def its_tool_calls_take_effect_once(device: Home, node: Home, cut: Fault, mend: Fault) -> None:
    meanwhile = '[[steps 30]] [[write ran yes]] [[mcp post_message {"text": "Half way."}]]'
    spawn = '[[mcp spawn_helper {"handle": "aide", "task": "<<write aided yes>>", "own_thread": true}]]'
    thread = device.new(f"@far [[say Begun]] [[await go]] {meanwhile} {spawn} [[finish complete Done]]")
    device.follow(thread).says('"text":"Begun"')

    cut()
    (node.project / "go").touch()
    until((node.project / "ran").exists, "the run to carry on")
    until(lambda: device.is_online(node.machine) is False, "the node to be shown as offline")
    assert device.entries(thread, "step") == []
    assert len(device.entries(thread, "post")) == 1

    mend()
    until((node.project / "aided").exists, "the helper to work")
    until(lambda: device.entries(thread, "ending"), "the turn to end")
    assert [it["text"] for it in device.entries(thread, "post")].count("Half way.") == 1
    assert sorted(it["agent"] for it in device.ask("status")["sessions"]) == ["aide", "far"]
    steps = [*(f"Reading file-{index}.ts" for index in range(1, 31)), "Editing ran"]
    assert [it["text"] for it in device.entries(thread, "step")] == steps


def a_stop_waits(device: Home, node: Home, cut: Fault, mend: Fault) -> None:
    thread = device.new("@far [[sh (setsid nohup sleep 7002 >/dev/null 2>&1 &)]] [[hang]]")
    device.follow(thread).says("Hanging.")
    until(lambda: node.machine.is_running("sleep 7002"), "the command to start")

    cut()
    assert device.ask("stop", thread) == {"receipt": "on_host", "stopped": False}
    until(lambda: device.is_online(node.machine) is False, "the node to be shown as offline")
    assert device.session(thread)["status"] == "Stopping"
    assert node.machine.is_running("sleep 7002")

    mend()
    device.sees(thread, "Stopped by you")
    assert not node.machine.is_running("sleep 7002")
