"""Small PyTorch models, written as the well-known ones are, and functions that use many ops."""

import torch
from torch import nn
from torch.nn import functional as fn


def heads(x, count):
    return x.view(*x.shape[:2], count, -1).transpose(1, 2)


def joined(x):
    return x.transpose(1, 2).flatten(2)


class Encoder(nn.Module):
    """As BERT: a padding mask, here with a row that is all padding."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(20, 8), nn.Embedding(16, 8)
        self.query, self.key, self.value, self.up = (nn.Linear(8, 8) for _ in range(4))
        self.first, self.second = nn.LayerNorm(8), nn.LayerNorm(8)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.5)
        self.inputs = torch.randint(20, (2, 5)), torch.tensor([[1, 1, 1, 0, 0], [0] * 5])

    def forward(self, ids, mask):
        x = self.first(self.words(ids) + self.places(torch.arange(ids.shape[1])))
        parts = [heads(layer(x), 2) for layer in (self.query, self.key, self.value)]
        x = x + joined(fn.scaled_dot_product_attention(*parts, mask.bool()[:, None, None, :]))
        return self.second(x + fn.gelu(self.up(x)))


class Decoder(nn.Module):
    """As Llama, with grouped queries, and then with the eager attention and the GELU of GPT-2."""

    def __init__(self):
        super().__init__()
        self.words, self.norm, self.last = (
            nn.Embedding(20, 16),
            nn.RMSNorm(16, 1e-5),
            nn.LayerNorm(16),
        )
        self.query, self.key, self.value = (nn.Linear(16, n, bias=False) for n in (16, 8, 8))
        self.gain = nn.Parameter(torch.rand(16))
        self.inputs = (torch.randint(20, (2, 6)),)

    def forward(self, ids):
        x = self.words(ids)
        wide = x.float()
        y = self.gain * (wide * torch.rsqrt(wide.pow(2).mean(-1, True) + 1e-6)).to(x.dtype)
        angles = torch.arange(6.0)[:, None] * torch.tensor([1, 0.1, 1, 0.1])
        query = heads(self.query(y), 4) * angles.cos().to(x.dtype)
        key, value = heads(self.key(y), 2), heads(self.value(y), 2)
        y = fn.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
        x = self.norm(x + fn.silu(joined(y)))
        key, value = (
            one[:, :, None].expand(2, 2, 2, 6, 4).reshape(2, 4, 6, 4) for one in (key, value)
        )
        causal = torch.full((6, 6), torch.finfo(x.dtype).min, dtype=x.dtype).triu(1)
        scores = heads(x, 4) @ key.transpose(2, 3) * 0.3 + causal
        x = joined(fn.softmax(scores, -1, dtype=torch.float32).to(x.dtype) @ value)
        return self.last(fn.gelu(x, approximate="tanh").view(-1, 16)).view(2, 6, 16)


class Convolutional(nn.Sequential):
    def __init__(self):
        super().__init__(
            *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
            *(nn.Conv2d(8, 8, 3, groups=8, bias=False), nn.BatchNorm2d(8), nn.Hardswish()),
            *(nn.PixelShuffle(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2, 4)),
        )
        self.inputs = (torch.randn(2, 3, 10, 10),)
        self(3 * self.inputs[0] + 1)  # So that the batch norms have statistics.


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.words = nn.Linear(12, 20, bias=False), nn.Embedding(20, 12)
        self.blocks = nn.Sequential(nn.Linear(12, 12))
        self.words.weight = self.head.weight
        self.inputs = (torch.randint(20, (2, 3)),)

    def forward(self, ids):
        return {"logits": self.head(self.blocks(self.words(ids)) * 0.5)}


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))
        self.register_buffer("two", torch.tensor(2.0), persistent=False)

    def forward(self, x, twice):
        self.total.add_(x)
        return self.total * self.two if twice else self.total


class Outer(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.inner = type("Inner", (nn.Module,), {"forward": lambda _, x: step(x)})()

    def forward(self, x):
        return self.inner(x + 1)


def arithmetic():
    def function(x, n):
        return [
            *(x + n, torch.sub(x, n, alpha=2), n * 0.5, n / 2, -x, x**2, x.abs() ** -0.5, 2**x, n**2),
            *(n // 3, torch.div(n, -3, rounding_mode="trunc"), n % 3, n.fmod(3), x.fmod(0.7), n & 6),
            *(n > 0.5, (x > 0).sum(), (x > 0) + (n > 0), n.float().mean(0), x.var(1), n.cumsum(1)),
            *(x.half() * 1e-5 * 1e5, torch.where(x > 0, n, x), x.clamp(-1, 0.5), x.masked_fill(n > 0, 2)),
            *(torch.addmm(x[:, :3] / 0, x, x.T, beta=0, alpha=2), x[0] @ x.T, x[None] @ x[0], n.to(torch.int8)),
            *(x.log_softmax(0), fn.normalize(x), fn.leaky_relu(x), x.erf(), x.argmax(1), x.max(0)[0]),
            *(torch.arange(0, 1, 0.3), torch.full_like(n, 2**40 + 1), n + 2**40, (x * 3).round()),
            torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (x,)),
        ]  # fmt: skip

    return function, (torch.randn(3, 4), torch.arange(-6, 6).reshape(3, 4))


def windows():
    def function(x, w):
        return [
            *(fn.conv_transpose2d(x, w, None, 2, 1, 1, groups=2), fn.conv2d(x[:, :3], w, padding="same")),
            *(fn.conv1d(x[0, :, :3], w[..., 0], dilation=2), fn.max_pool2d(x, 2, ceil_mode=True)),
            *(*fn.max_pool2d(x, 3, 2, 1, return_indices=True), fn.avg_pool2d(x, 3, 2, 1, False, False)),
            *(fn.adaptive_avg_pool2d(x, (3, 2)), fn.group_norm(x, 2, w[:, 0, 0, 0]), fn.instance_norm(x)),
            *(fn.interpolate(x, scale_factor=2), fn.interpolate(x, (4, 9), mode="bilinear")),
            *(fn.pad(x, (1, 2, 0, 1), "reflect"), fn.pad(x, (1, -1), value=3), x.unfold(2, 3, 2)),
        ]  # fmt: skip

    return function, (torch.randn(2, 4, 7, 7), torch.randn(4, 3, 3, 3))


def indexing():
    def function(x, n):
        changed = x.clone()
        changed[:, 1:] = 2 * x[:, :-1]
        changed[..., 0] += 1
        return [
            *(changed, *x.unbind(1), *x.chunk(3, -1), x[:, n], x[-1, ::2], x.gather(2, n.expand(2, 3, 3))),
            *(*x.topk(2, 1, largest=False), *x.sort(descending=True), x.roll((1, -1), (1, 2)), x.flip(0)),
            *(torch.cat([x[0, 0], n]), x.repeat(1, 2, 1), x.tril(), x.index_select(2, n), x.squeeze(0)),
            *(torch.einsum("abc,adc->bd", x, x), x.scatter_add(2, n.expand(2, 3, 3), x), fn.one_hot(n, 4)),
        ]  # fmt: skip

    return function, (torch.randn(2, 3, 4), torch.tensor([2, 0, 1]))


def attention():
    def function(x, y, mask):
        return [
            fn.scaled_dot_product_attention(x, y, y, mask, scale=0.7),
            fn.scaled_dot_product_attention(x, y, y, mask.float()),
            fn.scaled_dot_product_attention(x, y, y, is_causal=True),
            fn.scaled_dot_product_attention(x, y[:1], y[:1]),
        ]

    mask = torch.tensor([[1, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 0]]).bool()
    return function, (torch.randn(2, 2, 3, 4), torch.randn(2, 2, 4, 4), mask)


def extremes():
    def function(x, half):
        return [
            *(x.sign(), (x > 0).sign(), *x.cummax(-1), *x.cummin(1), *fn.max_pool2d(x, 2, 1, 1, return_indices=True)),
            *(fn.max_pool3d(x[None], (1, 2, 3), ceil_mode=True), fn.avg_pool3d(x[None], (1, 2, 2), 1, (0, 1, 0))),
            fn.avg_pool2d(x, 2, divisor_override=3),
            *(fn.adaptive_avg_pool2d(half, 2), torch.addmm(half[0, 0, :3], half[0], half[0].T, alpha=2**-20)),
        ]  # fmt: skip

    nan, inf = float("nan"), float("inf")
    x = torch.tensor([[[-inf, -inf, 1, 1], [nan, 2, nan, 0], [0, 2, -3, inf]]])
    return function, (x, torch.full((1, 3, 1001), 256.0).half())


def on_open_sizes(x):
    rows, columns = x.shape[2:]
    tests = (rows == columns, rows != 7, rows > 7)
    return [
        *[torch.cond(test, lambda y: y + 1, lambda y: y - 1, (x,)) for test in tests],
        *(fn.avg_pool2d(x, 3, 2, ceil_mode=True), fn.avg_pool2d(x, 2, 2, 1, True, False)),
        *fn.max_pool2d(x, 2, 2, 1, ceil_mode=True, return_indices=True),
        *(x[:, :, -2:], x[..., :2], x[:, :, 1::2], x.var(2), x.roll(1, 2), x.flip(2), x.triu(1)),
        *(x / rows, fn.pad(x, (0, 0, 0, -rows % 4))),
    ]
