"""Hardware that misbehaves on request. Tests put this module beside their study."""

import os
import time
from pathlib import Path

from hwsim.analog import Analog


class Moody(Analog):
    mood: str = "calm"
    """What the blocks from chip 50 on do: `raises`, `dies`, or `waits` while `gate` exists."""
    gate: str = ""

    def core(self, slot, weights, bias):
        if slot.chips[0] >= 50:
            if self.mood == "raises":
                raise ZeroDivisionError("a fault of the back end")
            if self.mood == "dies":
                os._exit(9)
            if self.mood == "waits":
                Path(f"{self.gate}.{os.getpid()}").touch()
                deadline = time.monotonic() + 120
                while os.path.exists(self.gate) and time.monotonic() < deadline:
                    time.sleep(0.02)
        return super().core(slot, weights, bias)
