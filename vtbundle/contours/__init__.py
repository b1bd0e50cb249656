"""Operations on contours: arrays in, arrays out."""
