import subprocess
import sys

import pytest

from qloom_model.rule_decoder import decode
from qloom_model.rules import RULES, rule_name


def test_released_codes_keep_their_rules():
    assert [rule_name(code) for code in range(4)] == ["q", "target", "double", "sarsa"]


@pytest.mark.parametrize("name", RULES)
def test_a_code_decodes_to_its_own_controls(name):
    assert decode(RULES[name].code) == RULES[name].controls


@pytest.mark.parametrize("code", [-1, 1 + max(rule.code for rule in RULES.values()), 1 << 32])
@pytest.mark.parametrize("function", [decode, rule_name])
def test_an_unknown_code_is_an_error(function, code):
    with pytest.raises(ValueError, match="no learning rule"):
        function(code)


def test_the_list_loads_without_numpy_or_numba():
    code = "import sys, qloom_model.rules; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
