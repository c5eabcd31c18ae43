"""Why a frame that has a surface is given no thickness."""

from skinoct.errors import LEARN

NOT_SKIN = (
    "what lies under the surface does not look like skin with a DEJ or a thick stratum corneum; if it is, state the "
    f"kind of skin (--skin thin or --skin thick); {LEARN}"
)
THIN_OR_THICK = "it could be thin or thick skin; state the kind of skin (--skin thin or --skin thick)"
UNLIKE_THE_REST = "this frame does not show the same kind of skin as the rest of the scan"
NO_TISSUE = "there is only noise under the line that was found, so it is not a boundary in tissue"
NO_STEP = "the tissue is no brighter under the stratum corneum's edge than above it"
DISPUTED = "the model's two networks put the boundary at different depths"
TOO_FAINT = "the boundary is too faint to be placed"
TOO_THIN = f"the epidermis is missing, or thinner than the scanner resolves; {LEARN}"
THICK_SKIN = "it is thick skin, whose stratum corneum this method would take for the epidermis; use the bundled model"
UNLIKE_THE_TRAINING = (
    "the model was not trained on this kind of skin; use the bundled model, or label some and train again"
)
CONTRADICTED = "a second reading puts the DEJ at a very different depth"
