import numpy as np
import pytest

import skinoct
from skinoct import Disease, InputError, Scanner, Skin
from skinoct.errors import Conflict
from skinoct.io.formats import tiff
from skinoct.study.editing import EditRequest, version_of
from skinoct.study.study import Study

ROW_UM, COLUMN_UM, FRAME_UM, FRAMES, WIDTH = 4.4, 11.0, 50.0, 120, 280


def test_fifteen_clicks_mend_a_missed_lesion_and_move_nothing_that_is_settled_or_far(tmp_path):
    skin = Skin(diseases=(Disease("plaque", 2000, 180, junction="step"),))
    sample = skinoct.simulate(11, skin, Scanner((FRAMES, 200, WIDTH), (ROW_UM, COLUMN_UM, FRAME_UM), surface_um=250))
    tiff.write_scan(tmp_path / "a.tif", sample.scan)
    results = skinoct.measure_study(tmp_path / "a.tif", out=tmp_path / "out", landmarks="physical", workers=1)
    study, key, automatic = Study(results.folder), results.scans["a.tif"].id, results.layers("a.tif")
    frames, columns = np.ogrid[:FRAMES, :WIDTH]
    lesion = np.hypot((frames - 59.5) * FRAME_UM, (columns - WIDTH / 2) * COLUMN_UM) < 1000

    def edit(action, **details):
        version = version_of(study.results().reading(key))
        return study.edit(key, EditRequest(version=version, action=action, who="RA", **details))

    def click(frame, column):
        edit("anchor", frame=frame, points=[(column + 0.5, sample.layers.dej[frame, column])])
        return edit("reach")

    def errors_um(layers):
        return np.abs(layers.dej - sample.layers.dej)[lesion] * ROW_UM

    def moved(layers, before):
        return {at for at in range(FRAMES) if not np.array_equal(layers.dej[at], before.dej[at], equal_nan=True)}

    assert np.nanmean(errors_um(automatic)) > 50
    edit("accept", frame=59)
    edit("exclude", frame=61, cause="motion")
    result = click(62, 140)
    assert {62, 63, 64} <= moved(result.layers(), automatic) <= set(range(42, 83)) - {59, 61}
    assert (result.review.state_of(63), result.review.is_finished(FRAMES)) == ("reached", False)
    with pytest.raises(InputError, match="has just been made"):
        edit("reach")
    assert not moved(edit("undo").layers(), automatic)
    assert not moved(edit("redo").layers(), result.layers())
    for _ in range(3):
        edit("undo")

    point = {"frame": 44, "points": [(140, sample.layers.dej[44, 140])]}
    seen = version_of(edit("anchor", **point))
    assert version_of(edit("reach")) != seen
    with pytest.raises(Conflict):
        study.edit(key, EditRequest(version=seen, action="accept", who="RA"))
    study.edit(key, EditRequest(version=seen, action="anchor", who="RA", **point))  # It need not wait for the reach.
    for _ in range(2):
        result = edit("undo")
    assert not result.review.changes_figures

    done = set()
    for frame in (44, 52, 60, 68, 76):
        before = result.layers()
        for column in np.quantile(np.flatnonzero(lesion[frame]), [0.2, 0.5, 0.8]).astype(int):
            result = click(frame, column)
        assert moved(result.layers(), before) <= set(range(frame - 20, frame + 21)) - done
        done.add(frame)
    errors = errors_um(skinoct.open_results(results.folder).layers("a.tif"))
    assert np.nanmean(errors) < 15
    assert np.isnan(errors).mean() < 0.02
