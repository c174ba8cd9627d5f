"""glia's text networks in PyTorch, with the same parameter names. Tokens are [batch, time], padded with -1."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

CELLS: dict[str, type[nn.LSTM] | type[nn.GRU] | type[nn.RNN]] = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class Text(nn.Module):
    """With `padded` false, every text must fill the batch, and no time goes on masks or packing."""

    def __init__(self, words: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding, self.dropout, self.padded = nn.Embedding(words, width), nn.Dropout(dropout), True

    def embed(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens.clamp(min=0)) * (tokens >= 0)[..., None] if self.padded else self.embedding(tokens)
        return self.dropout(x)

    def recur(self, rnn: nn.Module, tokens: Tensor) -> Tensor:
        if not self.padded:
            return rnn(self.embed(tokens))[0]
        packed = pack_padded_sequence(self.embed(tokens), (tokens >= 0).sum(1), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(rnn(packed)[0], batch_first=True, total_length=tokens.shape[1])[0]

    def peaks(self, x: Tensor, tokens: Tensor) -> Tensor:
        return (x.masked_fill((tokens < 0)[..., None], -torch.inf) if self.padded else x).max(1).values


class Convolutional(Text):
    def __init__(self, words: int, classes: int, width: int = 128, filters: int = 100) -> None:
        super().__init__(words, width, 0.5)
        self.convs = nn.ModuleList(nn.Conv1d(width, filters, size, padding=size // 2) for size in (3, 4, 5))
        self.head = nn.Linear(3 * filters, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embed(tokens).transpose(1, 2)
        peaks = [self.peaks(conv(x)[..., : tokens.shape[1]].transpose(1, 2), tokens) for conv in self.convs]
        return self.head(self.dropout(torch.cat(peaks, 1).relu()))


class Recurrent(Text):
    def __init__(self, words: int, classes: int, width: int = 128, cell: str = "lstm", layers: int = 1) -> None:
        super().__init__(words, width, 0.5)
        self.rnn = CELLS[cell](width, width, layers, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * width, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.dropout(self.peaks(self.recur(self.rnn, tokens), tokens)))


class Chain(nn.Module):
    """A CRF on sentences of one length. The last index of `transitions` is the start and the end."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags + 1, tags + 1))

    def loss(self, emissions: Tensor, tags: Tensor) -> Tensor:
        moves, ends = self.transitions[:-1, :-1], nn.functional.pad(tags, (1, 1), value=-1)
        truth = emissions.gather(2, tags[..., None]).sum((1, 2)) + self.transitions[ends[:, :-1], ends[:, 1:]].sum(1)
        first, *rest = emissions.unbind(1)
        totals = first + self.transitions[-1, :-1]
        for scores in rest:
            totals = (totals[..., None] + moves).logsumexp(1) + scores
        return ((totals + self.transitions[:-1, -1]).logsumexp(1) - truth).mean()

    def decode(self, emissions: Tensor) -> Tensor:
        moves, (first, *rest) = self.transitions[:-1, :-1], emissions.unbind(1)
        totals, choices = first + self.transitions[-1, :-1], []
        for scores in rest:
            totals, choice = (totals[..., None] + moves).max(1)
            totals += scores
            choices.append(choice)
        path = [(totals + self.transitions[:-1, -1]).argmax(1, keepdim=True)]
        for choice in reversed(choices):
            path.append(choice.gather(1, path[-1]))
        return torch.cat(path[::-1], 1)


class Tagger(Text):
    def __init__(self, words: int, tags: int, width: int = 128) -> None:
        super().__init__(words, width, 0.4)
        self.rnn = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.head, self.crf = nn.Linear(2 * width, tags), Chain(tags)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.dropout(self.recur(self.rnn, tokens)))
