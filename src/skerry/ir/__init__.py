"""Operations, values, types, attributes, symbols and the verifier."""
