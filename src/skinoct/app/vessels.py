"""The vessels of the scan that is being looked at, found again whenever its boundaries are corrected."""

import threading

from skinoct.errors import InputError
from skinoct.study.results.scan_result import ScanResult
from skinoct.vessels.angiogram import Angiogram


class LatestVessels:
    """Safe to use from several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[object, Angiogram] | None = None

    def of(self, result: ScanResult) -> Angiogram:
        with self._lock:
            if not self._latest or self._latest[0] != result.current_place:
                depths = result.depth_analysis()
                if not depths.angiogram:
                    raise InputError(depths.scan.calibration.refused_flow or "this scan has no flow")
                self._latest = result.current_place, depths.angiogram
            return self._latest[1]
