import pytest

from warpmeter.analyses.kernels.sites import layer_names


@pytest.mark.parametrize(
    ("calls", "names"),
    [
        ("N.layers.0.q:mm N.layers.1.q:mm N.layers.1.moe:topk", "N.layers.N.q N.layers.N.moe"),
        ("N.layers.0:mm N.layers.1:mm", "N.layers.N"),
        ("N.up.0.res.0.c:conv N.up.0.res.1.c:conv N.up.1.res.0.c:conv", "N.up.N.res.N.c"),
        ("N.h.0.ln_1:norm N.h.1.ln_2:norm", "N.h.N.ln_1 N.h.N.ln_2"),
        ("N.h.0.mlp.0:mm N.h.0.mlp.1:gelu N.h.1.mlp.0:mm", "N.h.N.mlp.0 N.h.N.mlp.1"),
        ("Seq.0:embedding Seq.1.up:mm Seq.2.up:mm Seq.3:norm", "Seq.0 Seq.N.up Seq.3"),
        ("N.only.0.up:mm", "N.only.0.up"),
        ("GPT_0.Block_0.Linear_0:mm GPT_0.Block_1.Linear_5:addmm", "GPT_0.Block_N.Linear_N"),
    ],
)
def test_layers_that_repeat_share_a_name_and_others_keep_their_number(calls, names):
    found = layer_names(call.split(":") for call in calls.split())
    assert list(dict.fromkeys(found.values())) == names.split()
