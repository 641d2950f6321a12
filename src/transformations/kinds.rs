//! The table of all kinds. It gives each message a short name and dispatches on the oneof.

use super::{Context, Outcome, Transform};
use crate::ir::Ids;
use crate::proto::{self, Transformation, transformation::Transformation as Kind};

macro_rules! kinds {
    ($($name:ident: $message:ident,)*) => {
        $(
            pub(crate) type $name = proto::$message;

            impl From<$name> for Transformation {
                fn from(step: $name) -> Self {
                    Self { transformation: Some(Kind::$name(step)) }
                }
            }
        )*

        impl Transformation {
            pub(crate) fn kind_name(&self) -> &'static str {
                match &self.transformation {
                    $(Some(Kind::$name(_)) => stringify!($name),)*
                    None => "unknown",
                }
            }

            /// What the step does, in plain words.
            pub(crate) fn describe(&self) -> String {
                match &self.transformation {
                    $(Some(Kind::$name(step)) => step.describe(),)*
                    None => "a step of an unknown kind".into(),
                }
            }

            pub(crate) fn fresh_ids(&self) -> Ids {
                match &self.transformation {
                    $(Some(Kind::$name(step)) => step.fresh_ids(),)*
                    None => Ids::new(),
                }
            }

            /// Applies the step if it is applicable, hazard or not.
            pub(crate) fn replay(&self, cx: &mut Context) -> Outcome {
                match &self.transformation {
                    $(Some(Kind::$name(step)) => step.replay(cx),)*
                    None => Outcome::Skipped,
                }
            }
        }
    };
}

kinds! {
    // Declarations
    AddConstantBoolean: TransformationAddConstantBoolean,
    AddConstantComposite: TransformationAddConstantComposite,
    AddConstantNull: TransformationAddConstantNull,
    AddConstantScalar: TransformationAddConstantScalar,
    AddGlobalUndef: TransformationAddGlobalUndef,
    AddSpecConstantOp: TransformationAddSpecConstantOp,
    AddTypeArray: TransformationAddTypeArray,
    AddTypeBoolean: TransformationAddTypeBoolean,
    AddTypeFloat: TransformationAddTypeFloat,
    AddTypeFunction: TransformationAddTypeFunction,
    AddTypeInt: TransformationAddTypeInt,
    AddTypeMatrix: TransformationAddTypeMatrix,
    AddTypePointer: TransformationAddTypePointer,
    AddTypeStruct: TransformationAddTypeStruct,
    AddTypeVector: TransformationAddTypeVector,
    // Hints
    AddNoContractionDecoration: TransformationAddNoContractionDecoration,
    AddRelaxedDecoration: TransformationAddRelaxedDecoration,
    AdjustBranchWeights: TransformationAdjustBranchWeights,
    SetFunctionControl: TransformationSetFunctionControl,
    SetLoopControl: TransformationSetLoopControl,
    SetMemoryOperandsMask: TransformationSetMemoryOperandsMask,
    SetSelectionControl: TransformationSetSelectionControl,
    // Memory
    AccessChain: TransformationAccessChain,
    AddCopyMemory: TransformationAddCopyMemory,
    AddGlobalVariable: TransformationAddGlobalVariable,
    AddLocalVariable: TransformationAddLocalVariable,
    Load: TransformationLoad,
    MutatePointer: TransformationMutatePointer,
    PushIdThroughVariable: TransformationPushIdThroughVariable,
    ReplaceCopyMemoryWithLoadStore: TransformationReplaceCopyMemoryWithLoadStore,
    ReplaceCopyObjectWithStoreLoad: TransformationReplaceCopyObjectWithStoreLoad,
    ReplaceLoadStoreWithCopyMemory: TransformationReplaceLoadStoreWithCopyMemory,
    Store: TransformationStore,
    SwapFunctionVariables: TransformationSwapFunctionVariables,
    ToggleAccessChainInstruction: TransformationToggleAccessChainInstruction,
    // Synonyms
    AddBitInstructionSynonym: TransformationAddBitInstructionSynonym,
    AddLoopToCreateIntConstantSynonym: TransformationAddLoopToCreateIntConstantSynonym,
    AddOpphiSynonym: TransformationAddOpPhiSynonym,
    AddSynonym: TransformationAddSynonym,
    CompositeConstruct: TransformationCompositeConstruct,
    CompositeExtract: TransformationCompositeExtract,
    CompositeInsert: TransformationCompositeInsert,
    ComputeDataSynonymFactClosure: TransformationComputeDataSynonymFactClosure,
    EquationInstruction: TransformationEquationInstruction,
    ExpandVectorReduction: TransformationExpandVectorReduction,
    RecordSynonymousConstants: TransformationRecordSynonymousConstants,
    ReplaceIdWithSynonym: TransformationReplaceIdWithSynonym,
    ReplaceIrrelevantId: TransformationReplaceIrrelevantId,
    VectorShuffle: TransformationVectorShuffle,
    WrapVectorSynonym: TransformationWrapVectorSynonym,
    // Expressions
    AddImageSampleUnusedComponents: TransformationAddImageSampleUnusedComponents,
    InvertComparisonOperator: TransformationInvertComparisonOperator,
    MakeVectorOperationDynamic: TransformationMakeVectorOperationDynamic,
    MoveInstructionDown: TransformationMoveInstructionDown,
    ReplaceAddSubMulWithCarryingExtended: TransformationReplaceAddSubMulWithCarryingExtended,
    ReplaceBooleanConstantWithConstantBinary: TransformationReplaceBooleanConstantWithConstantBinary,
    ReplaceConstantWithUniform: TransformationReplaceConstantWithUniform,
    ReplaceLinearAlgebraInstruction: TransformationReplaceLinearAlgebraInstruction,
    SwapCommutableOperands: TransformationSwapCommutableOperands,
    // Control flow
    AddDeadBlock: TransformationAddDeadBlock,
    AddDeadBreak: TransformationAddDeadBreak,
    AddDeadContinue: TransformationAddDeadContinue,
    AddLoopPreheader: TransformationAddLoopPreheader,
    DuplicateRegionWithSelection: TransformationDuplicateRegionWithSelection,
    FlattenConditionalBranch: TransformationFlattenConditionalBranch,
    MergeBlocks: TransformationMergeBlocks,
    MoveBlockDown: TransformationMoveBlockDown,
    PermutePhiOperands: TransformationPermutePhiOperands,
    PropagateInstructionDown: TransformationPropagateInstructionDown,
    PropagateInstructionUp: TransformationPropagateInstructionUp,
    ReplaceBranchFromDeadBlockWithExit: TransformationReplaceBranchFromDeadBlockWithExit,
    ReplaceOpphiIdFromDeadPredecessor: TransformationReplaceOpPhiIdFromDeadPredecessor,
    ReplaceOpselectWithConditionalBranch: TransformationReplaceOpSelectWithConditionalBranch,
    SplitBlock: TransformationSplitBlock,
    SwapConditionalBranchOperands: TransformationSwapConditionalBranchOperands,
    WrapRegionInSelection: TransformationWrapRegionInSelection,
    // Functions
    AddEarlyTerminatorWrapper: TransformationAddEarlyTerminatorWrapper,
    AddFunction: TransformationAddFunction,
    AddParameter: TransformationAddParameter,
    FunctionCall: TransformationFunctionCall,
    InlineFunction: TransformationInlineFunction,
    MergeFunctionReturns: TransformationMergeFunctionReturns,
    OutlineFunction: TransformationOutlineFunction,
    PermuteFunctionParameters: TransformationPermuteFunctionParameters,
    ReplaceParameterWithGlobal: TransformationReplaceParameterWithGlobal,
    ReplaceParamsWithStruct: TransformationReplaceParamsWithStruct,
    SwapTwoFunctions: TransformationSwapTwoFunctions,
    WrapEarlyTerminatorInFunction: TransformationWrapEarlyTerminatorInFunction,
    // Live code
    AddComputedConstant: TransformationAddComputedConstant,
    AddFormulaSynonym: TransformationAddFormulaSynonym,
    ReplaceBooleanConstantWithGuard: TransformationReplaceBooleanConstantWithGuard,
    // Dressing
    AddEntryPoint: TransformationAddEntryPoint,
    AddHarmlessDecoration: TransformationAddHarmlessDecoration,
    AddInstructionSet: TransformationAddInstructionSet,
    AddLine: TransformationAddLine,
    AddName: TransformationAddName,
    AddNonSemanticInstruction: TransformationAddNonSemanticInstruction,
    AddString: TransformationAddString,
    GroupDecoration: TransformationGroupDecoration,
    RetypePointer: TransformationRetypePointer,
}
