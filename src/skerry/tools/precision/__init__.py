"""`skerry precision`: what each layer costs in 16 bits, and which must stay in f32."""
