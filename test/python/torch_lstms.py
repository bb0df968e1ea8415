"""Hand-written LSTMs for TorchScript, with states in tuples and lists of tuples."""

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]


class Cell(nn.Module):
    def __init__(self, width, hidden, normalise=False):
        super().__init__()
        self.from_input = nn.Parameter(torch.randn(4 * hidden, width) / width**0.5)
        self.from_state = nn.Parameter(torch.randn(4 * hidden, hidden) / hidden**0.5)
        self.bias = nn.Parameter(torch.randn(4 * hidden))
        norm = nn.LayerNorm if normalise else nn.Identity
        self.norm_input, self.norm_state = norm(4 * hidden), norm(4 * hidden)
        self.norm_memory = norm(hidden)

    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        h, c = state
        gates = self.norm_input(torch.mm(x, self.from_input.t()))
        gates = gates + self.norm_state(torch.mm(h, self.from_state.t())) + self.bias
        enter, forget, update, leave = gates.chunk(4, 1)
        c = self.norm_memory(torch.sigmoid(forget) * c + torch.sigmoid(enter) * torch.tanh(update))
        h = torch.sigmoid(leave) * torch.tanh(c)
        return h, (h, c)


class Layer(nn.Module):
    def __init__(self, *arguments):
        super().__init__()
        self.cell = Cell(*arguments)

    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        outputs: list[Tensor] = []
        for step in range(x.size(0)):
            output, state = self.cell(x[step], state)
            outputs += [output]
        return torch.stack(outputs), state


class BackwardLayer(Layer):
    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        rows = x.unbind(0)[::-1]
        outputs: list[Tensor] = []
        for step in range(len(rows)):
            output, state = self.cell(rows[step], state)
            outputs.append(output)
        return torch.stack(outputs[::-1]), state


class PrependingLayer(Layer):
    def forward(self, x: Tensor, state: State) -> tuple[Tensor, State]:
        outputs = torch.jit.annotate(list[Tensor], [])
        steps = x.size(0)
        for step in range(steps):
            output, state = self.cell(x[steps - step - 1], state)
            outputs = [output] + outputs  # noqa: RUF005 - TorchScript has no unpacking in lists.
        return torch.stack(outputs), state


class Bidirectional(nn.Module):
    def __init__(self, *arguments, backward=BackwardLayer):
        super().__init__()
        self.directions = nn.ModuleList([Layer(*arguments), backward(*arguments)])

    def forward(self, x: Tensor, states: list[State]) -> tuple[Tensor, list[State]]:
        outputs: list[Tensor] = []
        finals: list[State] = []
        for index, direction in enumerate(self.directions):
            output, final = direction(x, states[index])
            outputs += [output]
            finals += [final]
        return torch.cat(outputs, -1), finals


class Stacked(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = nn.ModuleList(layers)

    def forward(self, x: Tensor, states: list[State]) -> tuple[Tensor, list[State]]:
        finals = torch.jit.annotate(list[State], [])
        index = 0
        for layer in self.layers:
            x, final = layer(x, states[index])
            finals += [final]
            index += 1  # noqa: SIM113 - as older TorchScript had to be written.
        return x, finals


class StackedBidirectional(Stacked):
    def forward(self, x: Tensor, states: list[list[State]]) -> tuple[Tensor, list[list[State]]]:
        finals: list[list[State]] = []
        for index, layer in enumerate(self.layers):
            x, final = layer(x, states[index])
            finals.append(final)
        return x, finals
