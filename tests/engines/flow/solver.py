"""Max-min fair sharing, written plainly. A flow is the tuple of the links that it crosses."""


def max_min_rates(flows, capacity):
    """Progressive filling: the link that offers least fixes its flows, and so on."""
    rates, spare = {}, dict(capacity)
    while left := [flow for flow in flows if flow not in rates]:
        users = {link: [flow for flow in left if link in flow] for link in capacity}
        share, link = min((spare[k] / len(each), k) for k, each in users.items() if each)
        for flow in users[link]:
            rates[flow] = share
            for end in flow:
                spare[end] -= share
    return rates


def finish_times_s(sizes, capacity):
    left, now_s, ends_s = dict(sizes), 0.0, {}
    while left:
        rates = max_min_rates(left, capacity)
        passed_s = min(size / rates[flow] for flow, size in left.items())
        now_s += passed_s
        ends_s |= dict.fromkeys(left, now_s)
        left = {flow: size - passed_s * rates[flow] for flow, size in left.items()}
        left = {flow: size for flow, size in left.items() if size > 1e-9}
    return ends_s
