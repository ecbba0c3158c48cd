"""A Webcash server that keeps track of coins, and checks reports as maaku/webminer's does."""

import base64
import hashlib
import json
import threading
from decimal import Decimal

from loopback import WebServer


def coin(code):
    amount, kind, secret = code.split(":")
    assert kind == "secret"
    assert Decimal(amount[1:]) > 0
    return hashlib.sha256(secret.encode()).hexdigest(), Decimal(amount[1:])


class WebcashServer(WebServer):
    def __init__(self, difficulty=16):
        super().__init__()
        self.difficulty, self.reward, self.subsidy = difficulty, "195.3125", "9.765625"
        self.live, self.spent, self.reports, self.refusals, self.secrets = {}, set(), [], [], set()
        self.lock = threading.Lock()

    def command(self, *more):
        place = "--server", self.url, "--state", "state"
        return "webcash", "mine", *place, "--accept-terms", "--threads", 1, *more

    def target(self, body):
        amounts = {"mining_amount": self.reward, "mining_subsidy_amount": self.subsidy}
        return 200, {"difficulty_target_bits": self.difficulty, "ratio": 0.397, **amounts}

    def fault_of(self, body, work):
        digest = int(hashlib.sha256(body["preimage"].encode()).hexdigest(), 16)
        assert body["work"] == digest < 2 ** (256 - work["difficulty"])
        assert body["legalese"] == work["legalese"] == {"terms": True}
        assert set(work["subsidy"]) < set(work["webcash"])
        totals = [sum(coin(code)[1] for code in work[part]) for part in ("webcash", "subsidy")]
        if abs(work["timestamp"] - self.now()) > 300:
            return "Bad timestamp"
        if any(coin(code)[0] in self.spent | set(self.live) for code in work["webcash"]):
            return "Didn't use a new secret value."
        if work["difficulty"] < self.difficulty:
            return "Too easy"
        return totals != [Decimal(self.reward), Decimal(self.subsidy)] and "Wrong amount"

    def mining_report(self, body):
        work = json.loads(base64.b64decode(body["preimage"], validate=True))
        with self.lock:
            self.secrets |= {code.split(":")[2] for code in work["webcash"]}
            if fault := self.fault_of(body, work):
                self.refusals.append(fault)
                return 400, {"error": fault}
            self.live |= dict(map(coin, work["webcash"]))
            self.reports.append(work)
        return 200, {"status": "success", "difficulty_target": self.difficulty}

    def replace(self, body):
        old, new = (dict(map(coin, body[part])) for part in ("webcashes", "new_webcashes"))
        assert body["legalese"] == {"terms": True}
        assert sum(old.values()) == sum(new.values())
        with self.lock:
            self.secrets |= {code.split(":")[2] for code in body["new_webcashes"]}
            if not old.items() <= self.live.items() or new.keys() & (self.spent | set(self.live)):
                return 500, {"status": "error", "error": "input(s) not found"}
            self.spent |= set(old)
            self.live = {
                name: amount for name, amount in self.live.items() if name not in old
            } | new
        return 200, {"status": "success"}

    def health_check(self, body):
        assert len(body) <= 25
        results = {}
        with self.lock:
            for code in body:
                name = code.split(":public:")[1]
                spent = name in self.spent or (False if name in self.live else None)
                amount = {"amount": str(self.live[name])} if spent is False else {}
                results[f"e1.0:public:{name}"] = {"spent": spent, **amount}
        return 200, {"status": "success", "results": results}

    def is_live(self, code):
        return coin(code)[0] in self.live

    def spend(self, code):
        name, _ = coin(code)
        del self.live[name]
        self.spent.add(name)

    def export(self, checkmill, *more):
        return checkmill.run("webcash", "export", "--state", "state", *more)[0].split()

    def check_nothing_is_lost(self, codes):
        coins = dict(map(coin, codes))
        assert len(codes) == len(coins) == len(self.reports)
        assert coins.items() <= self.live.items()
        assert sorted(coins.values()) == sorted(
            coin(work["webcash"][0])[1] for work in self.reports
        )

    def check_all_are_private(self, checkmill):
        codes = self.export(checkmill)
        self.check_nothing_is_lost(codes)
        assert not set(codes) & {code for work in self.reports for code in work["webcash"]}
