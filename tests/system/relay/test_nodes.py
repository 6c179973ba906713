"""A joined machine that loses its way to the relay."""

from lab.cut_off import a_stop_waits, its_tool_calls_take_effect_once
from lab.waiting import until


def test_a_node_that_is_cut_off_from_the_relay_carries_on_and_a_stop_waits_for_it(internet, add_relay, mac, server):
    add_relay()
    internet.send_away(server.machine)
    mac.admit(server)
    server.add_scripted_agent("far")
    until(lambda: any(it["handle"] == "far" for it in mac.ask("agents", "--machine", "server")), "@far")

    def cut():
        internet.block(internet.carrier, "")

    def mend():
        internet.unblock(internet.carrier)

    its_tool_calls_take_effect_once(mac, server, cut, mend)
    a_stop_waits(mac, server, cut, mend)
