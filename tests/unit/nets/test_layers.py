import pytest
import torch
from torch.nn import functional

from askfit.nets.layers import MIN_ONEDNN_PRODUCTS, Linear


@pytest.mark.parametrize(("inputs", "outputs"), [(48, 160), (160, 48)])
def test_the_fast_linear_layer_has_torchs_values_and_gradients(inputs, outputs):
    torch.manual_seed(0)
    layer, x = Linear(inputs, outputs), torch.randn(1, 20, 30, inputs, requires_grad=True)
    assert x.numel() * outputs > MIN_ONEDNN_PRODUCTS
    weights = torch.randn(1, 20, 30, outputs)

    def results(y):
        return y, *torch.autograd.grad((y.relu_() * weights).sum(), [x, layer.weight, layer.bias])

    expected = results(functional.linear(x, layer.weight, layer.bias))
    torch.testing.assert_close(results(layer(x)), expected, rtol=1e-4, atol=1e-4)
