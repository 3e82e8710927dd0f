//! The Rust crate, as its users see it.

use heddle::{Launch, Module, Result, Session, Value};
use std::cell::Cell;
use std::time::Duration;

const KERNELS: &str = include_str!("../kernels.mlir");

fn open() -> Result<(Session, Module)> {
    let session = Session::new("cpu", Some("sm_80"))?;
    let module = session.parse(KERNELS, "kernels.mlir")?;
    Ok((session, module))
}

fn threads(count: u32) -> Launch {
    Launch::new([1, 1, 1], [count, 1, 1])
}

#[test]
fn a_kernel_and_its_array_outlive_their_session() -> Result<()> {
    let (session, module) = open()?;
    let (scale, x) = (module.function("scale")?, session.zeros("f32", &[2])?);
    drop((session, module));
    x.set_bytes(&[1.5f32, -2.0].map(f32::to_ne_bytes).concat())?;
    scale.launch(threads(2), &[(&x).into(), 2.0.into()])?;
    assert_eq!(x.values()?, [3.0, -4.0]);
    assert_eq!(x.bytes()?[..4], 3f32.to_ne_bytes());
    assert_eq!((x.element_type(), x.shape()), ("f32".into(), vec![2]));
    Ok(())
}

#[test]
fn stores_through_overlapping_slices_both_land() -> Result<()> {
    let (session, module) = open()?;
    let mut numbers = [0f32; 4];
    let cells = Cell::from_mut(&mut numbers[..]).as_slice_of_cells();
    let (all, tail) = (
        session.borrow(cells, &[4])?,
        session.borrow(&cells[2..], &[2])?,
    );
    module
        .function("mark")?
        .call(&[(&all).into(), (&tail).into()])?;
    assert_eq!(
        cells.iter().map(Cell::get).collect::<Vec<_>>(),
        [1., 0., 2., 0.]
    );
    assert!(session.borrow(cells, &[5]).is_err());
    Ok(())
}

#[test]
fn results() -> Result<()> {
    let results = open()?
        .1
        .function("echo")?
        .call(&[i64::MIN.into(), 0.5.into(), 0.into()])?;
    assert!(matches!(
        results[..],
        [
            Value::Integer(i64::MIN),
            Value::Real(0.5),
            Value::Integer(0)
        ]
    ));
    Ok(())
}

#[test]
fn passes_and_back_ends() -> Result<()> {
    let module = open()?.1.run_passes("gpu-kernel-outlining")?;
    assert!(module.print()?.contains("gpu.launch_func"));
    assert!(String::from_utf8_lossy(&module.emit("ptx")?).contains(".target sm_80"));
    Ok(())
}

#[test]
fn faults_are_errors() -> Result<()> {
    let (session, module) = open()?;
    let syntax = session.parse("\nfunc.func @f(", "f.mlir").unwrap_err();
    assert!(syntax.to_string().starts_with("f.mlir:2:"), "{syntax}");

    let x = session.array("f32", &[64], &(0..64).map(f64::from).collect::<Vec<_>>())?;
    let race = module
        .sanitized("racy")?
        .launch(threads(64), &[(&x).into()])
        .unwrap_err();
    assert_eq!(race.cause().code, "race");
    assert!(!race.cause().notes.is_empty());

    let mut spin = module.function("spin")?;
    spin.timeout = Some(Duration::from_millis(100));
    assert_eq!(spin.call(&[]).unwrap_err().cause().code, "timeout");

    assert_eq!(
        x.set_values(&[1.0]).unwrap_err().cause().message,
        "the array has 64 elements, not 1"
    );
    assert!(session.zeros("f32", &[usize::MAX, 2]).is_err());
    assert!(module.function("a\0b").is_err());
    Ok(())
}
