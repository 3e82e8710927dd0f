//! Multiplies two matrices with the tile kernel in examples/matmul.mlir.

fn main() -> heddle::Result<()> {
    let session = heddle::Session::new("auto", None)?;
    let text = include_str!("../../../../examples/matmul.mlir");
    let matmul = session.parse(text, "matmul.mlir")?.function("matmul")?;

    let a = session.array("bf16", &[2, 3], &[1., 2., 3., 4., 5., 6.])?;
    let b = session.array("bf16", &[3, 2], &[7., 8., 9., 10., 11., 12.])?;
    let c = session.zeros("bf16", &[2, 2])?;
    matmul.call(&[&a, &b, &c].map(Into::into))?;
    println!("{:?}", c.values()?);
    Ok(())
}
