import math

import skerry


def gelu(b, x):
    return 0.5 * x * (1 + b.chlo.erf(x / math.sqrt(2)))


def kernel(b, x):
    return b.stablehlo.custom_call([x], "acme.gelu", result_types=x.type)


skerry.register_pass("fuse-gelu")(skerry.Rule(gelu, kernel))
