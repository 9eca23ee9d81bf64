"""Floating-point formats: bits from numbers, numbers from bits, and MLIR's spelling of both."""

from __future__ import annotations

import math
from typing import Final, final

# What the largest exponent and the sign bit are spent on.
_IEEE: Final = 0  # infinities and NaNs
_ALL_ONES_NAN: Final = 1  # one NaN, no infinity
_NEGATIVE_ZERO_NAN: Final = 2  # no infinity, no -0
_FINITE: Final = 3  # numbers only


class FloatFormat:
    """A binary format of a sign, `exponent_bits` and `mantissa_bits`."""

    def __init__(
        self, exponent_bits: int, mantissa_bits: int, specials: int = _IEEE, bias: int | None = None
    ) -> None:
        self.mantissa_bits = mantissa_bits
        self.specials = specials
        self.bias = (1 << exponent_bits - 1) - 1 if bias is None else bias
        self.sign_bit = 1 << exponent_bits + mantissa_bits
        self.infinity = (1 << exponent_bits) - 1 << mantissa_bits
        # A format without a mantissa is a bare scale: it has no sign and no zero either.
        self.width = exponent_bits + mantissa_bits + (1 if mantissa_bits else 0)

    def encode(self, number: float) -> int:
        """The bits of the nearest value, ties to even."""
        sign = self.sign_bit if math.copysign(1.0, number) < 0 and self.mantissa_bits else 0
        if math.isnan(number):
            return self._nan()
        if math.isinf(number):
            return self._overflow(sign)
        magnitude = self._round(abs(number)) if number else 0
        if magnitude > self._largest():
            return self._overflow(sign)
        return 0 if not magnitude and self.specials == _NEGATIVE_ZERO_NAN else sign | magnitude

    def decode(self, bits: int) -> float:
        if not self._is_finite(bits):
            if self.specials != _IEEE or bits & ~self.sign_bit != self.infinity:
                return math.nan
            magnitude = math.inf
        else:
            significand, exponent = self._parts(bits)
            too_large = significand.bit_length() + exponent > 1024
            magnitude = math.inf if too_large else math.ldexp(float(significand), exponent)
        return -magnitude if bits & self.sign_bit else magnitude

    def spell(self, bits: int) -> str:
        """As MLIR prints: six digits if they read back, else all digits, else hexadecimal."""
        if self._is_finite(bits):
            sign = "-" if bits & self.sign_bit else ""
            significand, exponent = self._parts(bits)
            if not significand:
                return sign + "0.000000e+00"
            digits, power = _decimal(significand, exponent, 6)
            short = f"{sign}{digits[0]}.{digits[1:]:0<6}e{power + len(digits) - 1:+03}"
            if self.encode(float(short)) == bits:
                return short
            precision = 2 + (self.mantissa_bits + 1) * 59 // 196
            digits, power = _decimal(significand, exponent, precision)
            full = _positional_or_scientific(digits, power, precision)
            if "." in full and self.encode(float(sign + full)) == bits:
                return sign + full
        return f"0x{bits:X}"

    def _round(self, number: float) -> int:
        fraction, exponent = math.frexp(number)
        biased = exponent - 1 + self.bias
        lowest = 1 if self.mantissa_bits else 0
        shift = self.mantissa_bits + 1 + min(biased - lowest, 0)
        significand = round(math.ldexp(fraction, shift))
        # The leading bit, or a carry out of the mantissa, lands in the exponent field.
        return max(0, (max(biased, lowest) - 1 << self.mantissa_bits) + significand)

    def _parts(self, bits: int) -> tuple[int, int]:
        """Integers with significand * 2**exponent equal to the magnitude."""
        biased = (bits & self.sign_bit - 1) >> self.mantissa_bits
        significand = bits & (1 << self.mantissa_bits) - 1
        if biased or not self.mantissa_bits:
            return significand | 1 << self.mantissa_bits, biased - self.bias - self.mantissa_bits
        return significand, 1 - self.bias - self.mantissa_bits

    def _largest(self) -> int:
        if self.specials == _IEEE:
            return self.infinity - 1
        return self.sign_bit - (2 if self.specials == _ALL_ONES_NAN else 1)

    def _is_finite(self, bits: int) -> bool:
        if self.specials == _NEGATIVE_ZERO_NAN:
            return bits != self.sign_bit
        return bits & self.sign_bit - 1 <= self._largest()

    def _nan(self) -> int:
        if self.specials == _IEEE:
            return self.infinity | 1 << self.mantissa_bits - 1
        return self.sign_bit if self.specials == _NEGATIVE_ZERO_NAN else self.sign_bit - 1

    def _overflow(self, sign: int) -> int:
        if self.specials == _IEEE:
            return sign | self.infinity
        return self._nan() if self.specials == _NEGATIVE_ZERO_NAN else sign | self._nan()


@final
class _ExtendedFormat(FloatFormat):
    """x87's format, which stores the leading bit that the others imply."""

    def __init__(self) -> None:
        super().__init__(15, 63)
        self.width = 80
        self._implied = FloatFormat(15, 63)

    def encode(self, number: float) -> int:
        head, fraction = divmod(self._implied.encode(number), 1 << 63)
        return head << 64 | (1 << 63 if head & 0x7FFF else 0) | fraction

    def decode(self, bits: int) -> float:
        return self._implied.decode(self._without_leading_bit(bits))

    def spell(self, bits: int) -> str:
        text = self._implied.spell(self._without_leading_bit(bits))
        is_canonical = bool(bits >> 63 & 1) == bool(bits >> 64 & 0x7FFF)
        return text if is_canonical and not text.startswith("0x") else f"0x{bits:X}"

    def _without_leading_bit(self, bits: int) -> int:
        return bits >> 64 << 63 | bits & (1 << 63) - 1


def _decimal(significand: int, exponent: int, precision: int) -> tuple[str, int]:
    """At most `precision` digits and their power of ten, rounded the way that LLVM rounds."""
    twos = (significand & -significand).bit_length() - 1
    significand, exponent = significand >> twos, exponent + twos
    power = min(exponent, 0)
    exact = significand << exponent if exponent >= 0 else significand * 5**-exponent
    # LLVM first truncates by an estimate of the digit count, which decides some last digits.
    surplus = max(0, exact.bit_length() - (precision * 196 + 58) // 59) * 59 // 196
    digits = str(exact // 10**surplus)
    power += surplus
    if len(digits) > precision:
        power += len(digits) - precision
        digits = str(int(digits[:precision]) + (1 if digits[precision] >= "5" else 0))
    significant = digits.rstrip("0")
    return significant, power + len(digits) - len(significant)


def _positional_or_scientific(digits: str, power: int, precision: int) -> str:
    leading = power + len(digits) - 1
    if 0 <= power <= 3 and leading < precision:
        return digits + "0" * power
    if power < 0 <= leading:
        return f"{digits[: leading + 1]}.{digits[leading + 1 :]}"
    if -3 <= leading < 0:
        return "0." + "0" * (-leading - 1) + digits
    return f"{digits[0]}.{digits[1:] or '0'}E{leading:+}"


FLOAT_FORMATS: Final = {
    "f16": FloatFormat(5, 10),
    "bf16": FloatFormat(8, 7),
    "tf32": FloatFormat(8, 10),
    "f32": FloatFormat(8, 23),
    "f64": FloatFormat(11, 52),
    "f80": _ExtendedFormat(),
    "f128": FloatFormat(15, 112),
    "f8E5M2": FloatFormat(5, 2),
    "f8E4M3": FloatFormat(4, 3),
    "f8E3M4": FloatFormat(3, 4),
    "f8E4M3FN": FloatFormat(4, 3, _ALL_ONES_NAN),
    "f8E8M0FNU": FloatFormat(8, 0, _ALL_ONES_NAN),
    "f8E5M2FNUZ": FloatFormat(5, 2, _NEGATIVE_ZERO_NAN, 16),
    "f8E4M3FNUZ": FloatFormat(4, 3, _NEGATIVE_ZERO_NAN, 8),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, _NEGATIVE_ZERO_NAN, 11),
    "f6E2M3FN": FloatFormat(2, 3, _FINITE),
    "f6E3M2FN": FloatFormat(3, 2, _FINITE),
    "f4E2M1FN": FloatFormat(2, 1, _FINITE),
}
