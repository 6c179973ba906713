"""Links that go silent, with no error to either end."""

from lab.cut_off import a_stop_waits, its_tool_calls_take_effect_once
from lab.home import streamed_text
from lab.waiting import until


def test_an_answer_made_while_a_device_is_cut_off_is_saved_and_the_tool_runs_once(network, host, mac, phone):
    mac.add_scripted_agent("fixer")
    thread = phone.new("@fixer [[ask npm publish]] [[sh echo ran >> runs]] [[finish complete Published]]")
    card = phone.card()
    follower = phone.follow(thread)

    network.cut(phone.machine)
    follower.says("Last heard from")
    assert phone.ask("answer", card["id"], "allow")["receipt"] == "saved"
    status = phone.ask("status")
    assert (status["connection"], status["unsent"]) == ("offline", 1)
    assert status["lines"] == ["Not connected to mac yet"]
    assert mac.session(thread)["status"] == "Waiting on you"

    # The follower and the next command share one outbox, and both will try to deliver it.
    network.mend()
    phone.sees(thread, "Complete")
    follower.says("Connected again")
    follower.says("Published")
    assert len(mac.scripted_log("answer")) == 1
    assert (mac.project / "runs").read_text() == "ran\n"
    assert [it["verdict"] for it in phone.entries(thread, "card")] == ["Allowed · on phone"]
    assert phone.ask("outbox") == []


def test_a_node_cut_off_mid_run_carries_on_and_nothing_is_missing_or_doubled(network, node, server, phone):
    script = "[[stream 20 1]] [[await go]] [[stream 200 1]] [[steps 300]] [[sh echo ran >> runs]]"
    thread = phone.new(f"@far {script} [[await back]] [[finish complete Done]]")
    follower = phone.follow(thread)
    until(lambda: streamed_text(follower.lines()).endswith("20 "), "the first text")

    network.cut(server.machine)
    (server.project / "go").touch()
    until((server.project / "runs").exists, "the run to carry on")
    until(lambda: "reconnecting" in phone.session(thread)["run"], "the row to say that the node is away")
    assert phone.is_online(server.machine) is False
    assert phone.entries(thread, "step") == []
    node.says("Runs carry on.")

    network.mend()
    (server.project / "back").touch()
    phone.sees(thread, "Complete")
    text = "".join(f"{piece} " for piece in [*range(1, 21), *range(1, 201)])
    steps = [*(f"Reading file-{index}.ts" for index in range(1, 301)), "Running echo ran >> runs"]
    assert "".join(it["text"] for it in phone.entries(thread, "text")) == text
    assert [(it["text"], it["state"]) for it in phone.entries(thread, "step")] == [(step, "done") for step in steps]
    assert len(phone.entries(thread, "ending")) == len(server.scripted_log("prompt")) == 1
    assert (server.project / "runs").read_text() == "ran\n"

    follower.says('"kind":"ending"')
    assert streamed_text(follower.lines()) == text
    assert {it["text"] for it in follower.lines() if it["kind"] == "step"} == set(steps)


def test_a_run_can_end_while_its_node_is_cut_off_and_posts_made_meanwhile_arrive_once(network, node, server, phone):
    thread = phone.new("@far [[say waiting]] [[await go]] [[finish complete First]] [[write ended yes]]")
    phone.follow(thread).says('"text":"waiting"')

    network.cut(server.machine)
    (server.project / "go").touch()
    phone.ask("post", thread, "[[sh echo one >> posts]]")
    phone.ask("post", thread, "[[sh echo two >> posts]] [[finish nothing_to_do Second]]")
    until((server.project / "ended").exists, "the turn to end")
    until(lambda: phone.is_online(server.machine) is False, "the node to be shown as offline")

    network.mend()
    phone.sees(thread, "Nothing to do")
    assert (server.project / "posts").read_text() == "one\ntwo\n"
    assert [it["text"] for it in phone.entries(thread, "ending")] == ["First", "Second"]


def test_an_answer_waits_for_a_node_that_is_cut_off(network, node, server, phone):
    thread = phone.new("@far [[ask npm publish]] [[finish complete Published]]")
    card = phone.card()

    network.cut(server.machine)
    assert phone.ask("answer", card["id"], "allow")["receipt"] == "on_host"
    until(lambda: phone.is_online(server.machine) is False, "the node to be shown as offline")
    assert server.scripted_log("answer") == []

    network.mend()
    phone.sees(thread, "Complete")
    assert len(server.scripted_log("answer")) == 1


def test_a_tool_call_made_while_its_node_is_cut_off_takes_effect_once(network, node, server, phone):
    its_tool_calls_take_effect_once(phone, server, lambda: network.cut(server.machine), network.mend)


def test_stop_waits_for_a_node_that_is_cut_off(network, node, server, phone):
    a_stop_waits(phone, server, lambda: network.cut(server.machine), network.mend)
    assert not any("__scripted-agent" in command for command in server.machine.processes().values())
