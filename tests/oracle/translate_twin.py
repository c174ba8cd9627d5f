"""glia's `attention` in PyTorch, with the same names for its weights, and a batched beam search."""

import json
import math
import re

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import linear, rms_norm
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

END, UNKNOWN, HOPE = 0, 1, 3


class TiedEmbedding(nn.Embedding):
    def __init__(self, pieces: int, units: int) -> None:
        super().__init__(pieces, units)
        self.bias = nn.Parameter(torch.zeros(pieces))


class Layer(nn.Module):
    def __init__(self, units: int) -> None:
        super().__init__()
        self.rnn = nn.LSTM(units, units, batch_first=True)
        self.query, self.mix = nn.Linear(units, units), nn.Linear(2 * units, units)


def normalize(x: torch.Tensor) -> torch.Tensor:
    return rms_norm(x, x.shape[-1:], eps=1e-5)


class Translator(nn.Module):
    def __init__(self, sources: int, targets: int, units: int = 192, layers: int = 2) -> None:
        super().__init__()
        self.units, self.padded = units, True
        self.source_embedding, self.embedding = nn.Embedding(sources, units), TiedEmbedding(targets, units)
        for table in self.source_embedding, self.embedding:
            nn.init.normal_(table.weight, std=units**-0.5)
        self.encoder = nn.LSTM(units, units // 2, batch_first=True, bidirectional=True)
        self.bridge = nn.Linear(units, 2 * units * layers)
        self.decoder = nn.ModuleList(Layer(units) for _ in range(layers))

    def encode(self, source: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = self.source_embedding(source.clamp(min=0)) * math.sqrt(self.units)
        if self.padded:
            y, (last, _) = self.encoder(pack_padded_sequence(x, (source >= 0).sum(1), True, enforce_sorted=False))
            y = pad_packed_sequence(y, True, total_length=source.shape[1])[0]
        else:
            y, (last, _) = self.encoder(x)
        return normalize(y) + x, self.bridge(torch.cat([*last], 1)).tanh()

    def decode(
        self, source: torch.Tensor, memory: torch.Tensor, previous: torch.Tensor, state: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """`state` has a row for each sequence in `previous`, which is [batch, steps] or [batch, beams]."""
        embedded = self.embedding(previous) * math.sqrt(self.units)
        found, states = torch.zeros(()), []
        for layer, h, c in zip(
            self.decoder, *state.view(len(state), -1, 2, self.units).permute(2, 1, 0, 3), strict=True
        ):
            x = (embedded + found).view(len(state), -1, self.units)
            y, (h, c) = layer.rnn(x, (h[None].contiguous(), c[None].contiguous()))
            y = normalize(y).reshape(embedded.shape)
            scores = layer.query(y) @ memory.mT / math.sqrt(self.units)
            context = scores.masked_fill(source[:, None] < 0, -1e9).softmax(2) @ memory
            found = found + layer.mix(torch.cat([y, context], 2)).tanh()
            states += [h[0], c[0]]
        return linear(normalize(found), self.embedding.weight, self.embedding.bias), torch.cat(states, 1)

    def forward(self, source: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
        memory, start = self.encode(source)
        return self.decode(source, memory, previous, start)[0]


class Trained:
    """A run of glia's, whose sources are tokenised and in lower case."""

    def __init__(self, path: str) -> None:
        self.record = json.loads(safe_open(path, "pt").metadata()["glia.model"])["translate"]
        self.pieces = {piece: index for index, piece in enumerate(self.record["source"]["pieces"])}
        weights = load_file(path)
        self.twin = Translator(len(self.pieces), *weights["embedding.weight"].shape).eval().requires_grad_(False)
        self.twin.load_state_dict(weights)

    def ids(self, text: str) -> list[int]:
        ids = []
        for word in re.findall(r"\w+(?:(?:[-']|(?<=\d)[.,:](?=\d))\w+)*|\S", text):
            rest = " " + word
            while rest:
                end = next((end for end in range(len(rest), 0, -1) if rest[:end] in self.pieces), 1)
                ids.append(self.pieces.get(rest[:end], UNKNOWN))
                rest = rest[end:]
        return [*ids, END]

    @torch.inference_mode()
    def translate(self, texts: list[str], beam: int) -> list[tuple[float, str]]:
        """Each text's best output and its score. There is no guard against repeats."""
        source = pad_sequence([torch.tensor(self.ids(text)) for text in texts], True, -1)
        limits = ((source >= 0).sum(1) * self.record["length_ratio"] + self.record["length_slack"]).ceil()
        memory, state = self.twin.encode(source)
        state = state[:, None].repeat(1, beam, 1)
        live, paths = torch.arange(len(texts)), torch.full((len(texts), beam, 1), END)
        scores = torch.tensor([0] + [-math.inf] * (beam - 1)).repeat(len(texts), 1)
        best, outputs = torch.full((len(texts),), -math.inf), [[END]] * len(texts)
        power = self.record["length_penalty"]
        while len(live):
            length, rows = paths.shape[2], torch.arange(len(live))[:, None]
            logits, state = self.twin.decode(source, memory, paths[..., -1], state.flatten(0, 1))
            chances = logits.log_softmax(2)
            chances[..., END if length == 1 else UNKNOWN : UNKNOWN + 1] = -math.inf
            chances[limits[live] == length, :, END + 1 :] = -math.inf
            scores, places = chances.add_(scores[..., None]).flatten(1).topk(beam)
            parents, pieces = places // logits.shape[2], places % logits.shape[2]
            paths = torch.cat([paths[rows, parents], pieces[..., None]], 2)
            ended, which = (scores.masked_fill(pieces != END, -math.inf) / length**power).max(1)
            for row in (ended > best[live]).nonzero()[:, 0].tolist():
                best[live[row]], outputs[live[row]] = ended[row], paths[row, which[row], 1:-1].tolist()
            scores = scores.masked_fill(pieces == END, -math.inf)
            going = scores.amax(1) / (length + HOPE) ** power > best[live]
            state = state.view(len(live), beam, -1)[rows, parents]
            live, source, memory, state, paths, scores = (
                x[going] for x in (live, source, memory, state, paths, scores)
            )
        names = self.record["target"]["pieces"]
        joined = (" ".join("".join(names[piece] for piece in output).split()) for output in outputs)
        return list(zip(best.exp().tolist(), joined, strict=True))
