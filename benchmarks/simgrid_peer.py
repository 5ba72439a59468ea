"""Parameter-server training in SimGrid: one case as JSON on stdin, its step ends on stdout.

It needs only the `simgrid` module (Debian's python3-simgrid), so that the system's Python runs it.
"""

import itertools
import json
import sys
import time

import simgrid

SETTINGS = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0"]


def build_star(case):
    """A host and a split-duplex link for each task. Returns the ps hosts and the workers'."""
    zone, hosts = simgrid.NetZone.create_star_zone("star"), []
    for index, task in enumerate(case["ps"] + case["workers"]):
        host = zone.create_host(f"host{index}", 1e9).seal()
        link = zone.create_split_duplex_link(f"link{index}", task["bytes_per_s"])
        link.set_latency(case["latency_s"] / 2).seal()
        route = [simgrid.LinkInRoute(link, simgrid.LinkInRoute.Direction.UP)]
        zone.add_route(host.netpoint, None, None, None, route, True)
        hosts.append(host)
    zone.seal()
    return hosts[: len(case["ps"])], hosts[len(case["ps"]) :]


def build_racks(case):
    """As `build_star`, with each rack's uplink on the routes that leave it."""
    zone, tasks = simgrid.NetZone.create_full_zone("racks"), case["ps"] + case["workers"]
    up, down = simgrid.LinkInRoute.Direction.UP, simgrid.LinkInRoute.Direction.DOWN
    hosts = [zone.create_host(f"host{index}", 1e9).seal() for index in range(len(tasks))]
    rates = dict(enumerate(task["bytes_per_s"] for task in tasks)) | case["racks"]
    links = {k: zone.create_split_duplex_link(f"link{k}", rate).seal() for k, rate in rates.items()}
    for a, b in itertools.permutations(range(len(tasks)), 2):
        route, racks = [(a, up), (b, down)], (tasks[a]["rack"], tasks[b]["rack"])
        route += zip(racks, (up, down), strict=True) if racks[0] != racks[1] else ()
        hops = [simgrid.LinkInRoute(links[link], way) for link, way in route]
        zone.add_route(hosts[a].netpoint, hosts[b].netpoint, None, None, hops, False)
    zone.seal()
    return hosts[: len(case["ps"])], hosts[len(case["ps"]) :]


def transfer(flows):
    for comm in [simgrid.Comm.sendto_async(*flow) for flow in flows]:
        comm.wait()


def train(case, servers, compute_s, barrier, ends_s):
    me = simgrid.this_actor.get_host()
    sizes = [ps["bytes"] for ps in case["ps"]]
    for _ in range(case["steps"]):
        transfer((ps, me, size) for ps, size in zip(servers, sizes, strict=True))
        simgrid.this_actor.sleep_for(compute_s)
        transfer((me, ps, size) for ps, size in zip(servers, sizes, strict=True))
        if case["mode"] == "sync":
            barrier.wait()
        ends_s.append(simgrid.Engine.clock)


def main():
    case = json.load(sys.stdin)
    # With latency, SimGrid 3.32's default lazy updates let flows outrun their links.
    settings = SETTINGS + (["network/optim:Full"] if case["latency_s"] else [])
    engine = simgrid.Engine(["peer", *(f"--cfg={setting}" for setting in settings)])
    servers, hosts = build_racks(case) if "racks" in case else build_star(case)
    barrier, ends_s = simgrid.Barrier(len(hosts)), [[] for _ in hosts]
    for host, worker, ends in zip(hosts, case["workers"], ends_s, strict=True):
        simgrid.Actor.create(
            host.name, host, train, case, servers, worker["compute_s"], barrier, ends
        )
    started_s = time.perf_counter()
    engine.run()
    took_s = time.perf_counter() - started_s
    print(json.dumps({"version": simgrid.simgrid_version, "took_s": took_s, "ends_s": ends_s}))


if __name__ == "__main__":
    main()
