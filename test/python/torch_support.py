"""Compares a compiled module with the original."""

import torch


def assert_matches(compiled, module, *args, **kwargs):
    with torch.no_grad():
        want = module(*args, **kwargs)
    got = compiled(*args, **kwargs)
    leaves, structure = torch.utils._pytree.tree_flatten(got)
    expected, expected_structure = torch.utils._pytree.tree_flatten(want)
    assert str(structure) == str(expected_structure)
    assert [type(leaf) for leaf in leaves] == [type(leaf) for leaf in expected]
    torch.testing.assert_close(leaves, expected, rtol=1e-4, atol=1e-4)
